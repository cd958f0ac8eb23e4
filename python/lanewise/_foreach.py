"""PyTorch's private spellings of the list operations, in which any operand may be positional or named."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from lanewise import foreach
from lanewise._lists import Results, named

__all__ = [
    "_foreach_abs", "_foreach_abs_", "_foreach_acos", "_foreach_acos_", "_foreach_asin", "_foreach_asin_",
    "_foreach_atan", "_foreach_atan_", "_foreach_ceil", "_foreach_ceil_", "_foreach_cos", "_foreach_cos_",
    "_foreach_cosh", "_foreach_cosh_", "_foreach_erf", "_foreach_erf_", "_foreach_erfc", "_foreach_erfc_",
    "_foreach_exp", "_foreach_exp_", "_foreach_expm1", "_foreach_expm1_", "_foreach_floor", "_foreach_floor_",
    "_foreach_frac", "_foreach_frac_", "_foreach_lgamma", "_foreach_lgamma_", "_foreach_log", "_foreach_log_",
    "_foreach_log10", "_foreach_log10_", "_foreach_log1p", "_foreach_log1p_", "_foreach_log2",
    "_foreach_log2_", "_foreach_neg", "_foreach_neg_", "_foreach_reciprocal", "_foreach_reciprocal_",
    "_foreach_round", "_foreach_round_", "_foreach_rsqrt", "_foreach_rsqrt_", "_foreach_sigmoid",
    "_foreach_sigmoid_", "_foreach_sign", "_foreach_sign_", "_foreach_sin", "_foreach_sin_", "_foreach_sinh",
    "_foreach_sinh_", "_foreach_sqrt", "_foreach_sqrt_", "_foreach_tan", "_foreach_tan_", "_foreach_tanh",
    "_foreach_tanh_", "_foreach_trunc", "_foreach_trunc_", "_foreach_mul", "_foreach_mul_", "_foreach_div",
    "_foreach_div_", "_foreach_clamp_min", "_foreach_clamp_min_", "_foreach_clamp_max", "_foreach_clamp_max_",
    "_foreach_minimum", "_foreach_minimum_", "_foreach_maximum", "_foreach_maximum_", "_foreach_add",
    "_foreach_add_", "_foreach_sub", "_foreach_sub_", "_foreach_pow", "_foreach_pow_", "_foreach_addcmul",
    "_foreach_addcmul_", "_foreach_addcdiv", "_foreach_addcdiv_", "_foreach_lerp", "_foreach_lerp_",
    "_foreach_clone", "_foreach_zero_", "_foreach_copy_", "_foreach_max", "_foreach_norm", "_foreach_mm",
]  # fmt: skip

# What PyTorch's overloads may call each parameter, besides its own name.
_SYNONYMS = {
    "inputs": ("self",),
    "other": ("scalar", "scalars"),
    "value": ("scalars",),
    "end": ("tensors1",),
    "weight": ("weights",),
}


def _private(public: Callable[..., Any]) -> Callable[..., Any]:
    parameters = signature(public).parameters
    names = list(parameters)
    required = sum(parameter.kind is parameter.POSITIONAL_ONLY for parameter in parameters.values())
    meanings = {synonym: name for name in names for synonym in (name, *_SYNONYMS.get(name, ()))}
    own_name = f"_foreach_{public.__name__}"

    def spelling(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) == required and not keywords:
            return public(*arguments)
        if len(arguments) > len(names):
            raise TypeError(f"{own_name}: it takes at most {len(names)} arguments, not {len(arguments)}")
        bound = dict(zip(names, arguments, strict=False))
        for keyword, argument in keywords.items():
            if keyword not in meanings or meanings[keyword] in bound:
                raise TypeError(f"{own_name}: the argument {keyword!r} is unknown, or was given twice")
            bound[meanings[keyword]] = argument
        for name in names[:required]:
            if name not in bound:
                raise TypeError(f"{own_name}: the argument {name!r} is missing")
        return public(*[bound.pop(name) for name in names[:required]], **bound)

    return named(spelling, "lanewise", own_name, f"PyTorch's private spelling of foreach.{public.__name__}.")


_foreach_abs: Callable[..., Results] = _private(foreach.abs)
_foreach_abs_ = _private(foreach.abs_)
_foreach_acos: Callable[..., Results] = _private(foreach.acos)
_foreach_acos_ = _private(foreach.acos_)
_foreach_asin: Callable[..., Results] = _private(foreach.asin)
_foreach_asin_ = _private(foreach.asin_)
_foreach_atan: Callable[..., Results] = _private(foreach.atan)
_foreach_atan_ = _private(foreach.atan_)
_foreach_ceil: Callable[..., Results] = _private(foreach.ceil)
_foreach_ceil_ = _private(foreach.ceil_)
_foreach_cos: Callable[..., Results] = _private(foreach.cos)
_foreach_cos_ = _private(foreach.cos_)
_foreach_cosh: Callable[..., Results] = _private(foreach.cosh)
_foreach_cosh_ = _private(foreach.cosh_)
_foreach_erf: Callable[..., Results] = _private(foreach.erf)
_foreach_erf_ = _private(foreach.erf_)
_foreach_erfc: Callable[..., Results] = _private(foreach.erfc)
_foreach_erfc_ = _private(foreach.erfc_)
_foreach_exp: Callable[..., Results] = _private(foreach.exp)
_foreach_exp_ = _private(foreach.exp_)
_foreach_expm1: Callable[..., Results] = _private(foreach.expm1)
_foreach_expm1_ = _private(foreach.expm1_)
_foreach_floor: Callable[..., Results] = _private(foreach.floor)
_foreach_floor_ = _private(foreach.floor_)
_foreach_frac: Callable[..., Results] = _private(foreach.frac)
_foreach_frac_ = _private(foreach.frac_)
_foreach_lgamma: Callable[..., Results] = _private(foreach.lgamma)
_foreach_lgamma_ = _private(foreach.lgamma_)
_foreach_log: Callable[..., Results] = _private(foreach.log)
_foreach_log_ = _private(foreach.log_)
_foreach_log10: Callable[..., Results] = _private(foreach.log10)
_foreach_log10_ = _private(foreach.log10_)
_foreach_log1p: Callable[..., Results] = _private(foreach.log1p)
_foreach_log1p_ = _private(foreach.log1p_)
_foreach_log2: Callable[..., Results] = _private(foreach.log2)
_foreach_log2_ = _private(foreach.log2_)
_foreach_neg: Callable[..., Results] = _private(foreach.neg)
_foreach_neg_ = _private(foreach.neg_)
_foreach_reciprocal: Callable[..., Results] = _private(foreach.reciprocal)
_foreach_reciprocal_ = _private(foreach.reciprocal_)
_foreach_round: Callable[..., Results] = _private(foreach.round)
_foreach_round_ = _private(foreach.round_)
_foreach_rsqrt: Callable[..., Results] = _private(foreach.rsqrt)
_foreach_rsqrt_ = _private(foreach.rsqrt_)
_foreach_sigmoid: Callable[..., Results] = _private(foreach.sigmoid)
_foreach_sigmoid_ = _private(foreach.sigmoid_)
_foreach_sign: Callable[..., Results] = _private(foreach.sign)
_foreach_sign_ = _private(foreach.sign_)
_foreach_sin: Callable[..., Results] = _private(foreach.sin)
_foreach_sin_ = _private(foreach.sin_)
_foreach_sinh: Callable[..., Results] = _private(foreach.sinh)
_foreach_sinh_ = _private(foreach.sinh_)
_foreach_sqrt: Callable[..., Results] = _private(foreach.sqrt)
_foreach_sqrt_ = _private(foreach.sqrt_)
_foreach_tan: Callable[..., Results] = _private(foreach.tan)
_foreach_tan_ = _private(foreach.tan_)
_foreach_tanh: Callable[..., Results] = _private(foreach.tanh)
_foreach_tanh_ = _private(foreach.tanh_)
_foreach_trunc: Callable[..., Results] = _private(foreach.trunc)
_foreach_trunc_ = _private(foreach.trunc_)
_foreach_mul: Callable[..., Results] = _private(foreach.mul)
_foreach_mul_ = _private(foreach.mul_)
_foreach_div: Callable[..., Results] = _private(foreach.div)
_foreach_div_ = _private(foreach.div_)
_foreach_clamp_min: Callable[..., Results] = _private(foreach.clamp_min)
_foreach_clamp_min_ = _private(foreach.clamp_min_)
_foreach_clamp_max: Callable[..., Results] = _private(foreach.clamp_max)
_foreach_clamp_max_ = _private(foreach.clamp_max_)
_foreach_minimum: Callable[..., Results] = _private(foreach.minimum)
_foreach_minimum_ = _private(foreach.minimum_)
_foreach_maximum: Callable[..., Results] = _private(foreach.maximum)
_foreach_maximum_ = _private(foreach.maximum_)
_foreach_add: Callable[..., Results] = _private(foreach.add)
_foreach_add_ = _private(foreach.add_)
_foreach_sub: Callable[..., Results] = _private(foreach.sub)
_foreach_sub_ = _private(foreach.sub_)
_foreach_pow: Callable[..., Results] = _private(foreach.pow)
_foreach_pow_ = _private(foreach.pow_)
_foreach_addcmul: Callable[..., Results] = _private(foreach.addcmul)
_foreach_addcmul_ = _private(foreach.addcmul_)
_foreach_addcdiv: Callable[..., Results] = _private(foreach.addcdiv)
_foreach_addcdiv_ = _private(foreach.addcdiv_)
_foreach_lerp: Callable[..., Results] = _private(foreach.lerp)
_foreach_lerp_ = _private(foreach.lerp_)
_foreach_clone: Callable[..., Results] = _private(foreach.clone)
_foreach_zero_ = _private(foreach.zero_)
_foreach_copy_ = _private(foreach.copy_)
_foreach_max: Callable[..., Results] = _private(foreach.max)
_foreach_norm: Callable[..., Results] = _private(foreach.norm)
_foreach_mm: Callable[..., Results] = _private(foreach.mm)
