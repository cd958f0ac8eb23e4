"""The options that JAX keeps in `jax.config`."""

from lanewise import _core


class Config:
    """Options of the whole process."""

    __slots__ = ()

    @property
    def jax_enable_x64(self) -> bool:
        """When false, 64-bit dtypes become their 32-bit twins. It is true by default."""
        return _core.x64()

    def update(self, name: str, val: bool) -> None:
        """Sets an option. The only one is "jax_enable_x64"."""
        if name != "jax_enable_x64":
            raise AttributeError(f"config.update: there is no option {name!r}; there is 'jax_enable_x64'")
        if val not in (True, False):
            raise ValueError(f"config.update: {name} must be True or False, got {val!r}")
        _core.set_x64(bool(val))


config = Config()
