"""The options that JAX keeps in `jax.config`."""

from lanewise import _core

_FALLBACKS = ("warn", "error", "allow")  # in the order of lw_fallback


class Config:
    """Options of the whole process."""

    __slots__ = ()

    @property
    def jax_enable_x64(self) -> bool:
        """When false, 64-bit dtypes become their 32-bit twins. It is true by default."""
        return _core.x64()

    @property
    def vmap_fallback(self) -> str:
        """What `vmap` does about an operator with no batching rule: "warn", "error" or "allow"."""
        return _FALLBACKS[_core.vmap_fallback()]

    def update(self, name: str, val: bool | str) -> None:
        """Sets "jax_enable_x64" or "vmap_fallback"."""
        if name == "vmap_fallback":
            if val not in _FALLBACKS:
                raise ValueError(f"config.update: {name} must be one of {_FALLBACKS}, got {val!r}")
            _core.set_vmap_fallback(_FALLBACKS.index(val))
            return
        if name != "jax_enable_x64":
            raise AttributeError(
                f"config.update: there is no option {name!r}; there are 'jax_enable_x64' and 'vmap_fallback'"
            )
        if val not in (True, False):
            raise ValueError(f"config.update: {name} must be True or False, got {val!r}")
        _core.set_x64(bool(val))


config = Config()
