/* Written by tools/sollya/generate; edit the scripts there. Each table has a row for float32 and one for
 * float64. A polynomial's coefficients start with the constant term. */
#ifndef LW_KERNEL_MATH_COEFFICIENTS_H
#define LW_KERNEL_MATH_COEFFICIENTS_H

#include "kernel/math/formula.h"

/* log(2). The first piece times any exponent is exact. */
static const number_list ln2_pieces[] = {
    {2, {0x1.62e4p-1, 0x1.7f7d1cp-20}},
    {2, {0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45}},
};

/* exp(x) = 1 + x P(x), for |x| <= log(2). */
/* Error with 24 bits: below 2^-25 */
/* Error with 53 bits: below 2^-56 */
static const number_list exp_series[] = {
    {7, {0x1p0, 0x1.00001p-1, 0x1.55552ap-3, 0x1.554852p-5, 0x1.111e1p-7, 0x1.720adap-10, 0x1.9ee19cp-13}},
    {13,
     {0x1.fffffffffffffp-1, 0x1.fffffffffffeep-2, 0x1.555555555563bp-3, 0x1.5555555556d5p-5,
      0x1.111111110252ep-7, 0x1.6c16c16978e92p-10, 0x1.a01a01b9cf941p-13, 0x1.a01a05c90c4bbp-16,
      0x1.71de24fd8dd02p-19, 0x1.27e1a92818cp-22, 0x1.ae74701d33bbp-26, 0x1.21860b878369p-29,
      0x1.5d9e1dec3e8cdp-33}},
};

/* exp2(x) = 1 + x P(x), for |x| <= 1/2. */
/* Error with 24 bits: below 2^-28 */
/* Error with 53 bits: below 2^-57 */
static const number_list exp2_series[] = {
    {6, {0x1.62e43p-1, 0x1.ebfbd8p-3, 0x1.c6af74p-5, 0x1.3b3094p-7, 0x1.5f0ce8p-10, 0x1.3fb24ep-13}},
    {11,
     {0x1.62e42fefa39efp-1, 0x1.ebfbdff82c5a6p-3, 0x1.c6b08d704a12bp-5, 0x1.3b2ab6fb9fd5ep-7,
      0x1.5d87fe789eb2dp-10, 0x1.4309130f84e9bp-13, 0x1.ffcbfc66b3b62p-17, 0x1.62bfc609e83e5p-20,
      0x1.b52520ae7f395p-24, 0x1.e61de6e90c4d8p-28, 0x1.e978cf8836ac6p-32}},
};

/* expm1(x) = x + x^2 P(x), for |x| <= log(2) / 2. */
/* Error with 24 bits: below 2^-26 */
/* Error with 53 bits: below 2^-55 */
static const number_list expm1_series[] = {
    {5, {0x1.fffffep-2, 0x1.5554bp-3, 0x1.555712p-5, 0x1.1227dp-7, 0x1.6b7ad2p-10}},
    {10,
     {0x1.0000000000005p-1, 0x1.555555555553bp-3, 0x1.55555555520ccp-5, 0x1.111111111863dp-7,
      0x1.6c16c17f480e1p-10, 0x1.a01a01795f42p-13, 0x1.a019a645197bbp-16, 0x1.71de7bfe7a398p-19,
      0x1.28a2f80d83e3fp-22, 0x1.ae828ce440796p-26}},
};

/* For float32, log(1 + f) = f + f^2 P(f). For float64, 2 atanh(s) = 2 s + s^3 P(s^2). */
/* Error with 24 bits: below 2^-24 */
/* Error with 53 bits: below 2^-59 */
static const number_list log_series[] = {
    {8,
     {-0x1.fffffap-2, 0x1.5556f2p-2, -0x1.0004bp-2, 0x1.98d336p-3, -0x1.535a3cp-3, 0x1.317e24p-3,
      -0x1.251406p-3, 0x1.660ec8p-4}},
    {7,
     {0x1.5555555555592p-1, 0x1.999999997ff65p-2, 0x1.24924941db2b8p-2, 0x1.c71c521a2b66bp-3,
      0x1.74663ba13cd5cp-3, 0x1.39a20bacf3768p-3, 0x1.2f0252f0fae7p-3}},
};

/* log10(2). The first piece times any exponent is exact. */
static const number_list log10_2_pieces[] = {
    {2, {0x1.344p-2, 0x1.3509f6p-18}},
    {2, {0x1.34413509f78p-2, 0x1.fef311f12b358p-46}},
};

/* 3 atanh(s) = 3 s + s^3 + s^5 P(s^2), to more than the working precision. */
/* Error with 24 bits: below 2^-36 */
/* Error with 53 bits: below 2^-66 */
static const number_list long_log_series[] = {
    {3, {0x1.33338p-1, 0x1.b67bc4p-2, 0x1.67b834p-2}},
    {7,
     {0x1.3333333333463p-1, 0x1.b6db6db683fc3p-2, 0x1.555555a1e4501p-2, 0x1.1745af77fdbd7p-2,
      0x1.d8ae5d57c914bp-3, 0x1.974049804ff39p-3, 0x1.956039a3b77e4p-3}},
};

/* 2 / (3 log(2)), which turns 3 atanh(s) into log2(m). The first piece falls short by a dozen roundings, so
 * that its product never passes 1/2. */
static const number_list long_log_factor[] = {
    {2, {0x1.ec708p-1, 0x1.dc3a02p-21}},
    {2, {0x1.ec709dc3a03fp-1, 0x1.ae93f82aa4578p-50}},
};

/* cbrt(1 + f) = P(f), to a little more than half the working precision. */
/* Error with 24 bits: below 2^-16 */
/* Error with 53 bits: below 2^-30 */
static const number_list cbrt_series[] = {
    {5, {0x1.000048p0, 0x1.5536eep-2, -0x1.c8e6f8p-4, 0x1.0d7316p-4, -0x1.357d76p-5}},
    {10,
     {0x1.fffffffecd8ccp-1, 0x1.5555545665028p-2, -0x1.c71c626df9d6bp-4, 0x1.f9b20465eb2a1p-5,
      -0x1.5129032c082bp-5, 0x1.ed45a4a78cf3fp-6, -0x1.7db6701827889p-6, 0x1.460b8bd442d1ep-6,
      -0x1.2c99ea4a29c31p-6, 0x1.6001fff0b56f9p-7}},
};

/* cbrt(2^k) = P(k), for k = -1, 0 and 1. */
static const number_list cbrt_steps[] = {
    {3, {0x1p0, 0x1.dd68eap-3, 0x1.b74498p-6}},
    {3, {0x1p0, 0x1.dd68e9bbaedb3p-3, 0x1.b744985853524p-6}},
};

/* pi / 2, in pieces of full precision. */
static const number_list half_pi_pieces[] = {
    {3, {0x1.921fb4p0, 0x1.4442dp-24, 0x1.846988p-48}},
    {3, {0x1.921fb54442d18p0, 0x1.1a62633145c06p-54, 0x1.c1cd129024e08p-107}},
};

/* pi / 2 again. All but the last piece have exact products with whole numbers below 2^17, or 2^24. */
static const number_list half_pi_short_pieces[] = {
    {7, {0x1.9p0, 0x1.0cp-7, 0x1.ecp-14, 0x1.5p-22, 0x1.1p-30, 0x1.68p-39, 0x1.846988p-48}},
    {4, {0x1.921fb54p0, 0x1.10b4611p-30, 0x1.4c4c662p-59, 0x1.1701b839a252p-88}},
};

/* sin(x) = x + x^3 P(x^2), for |x| up to about pi / 4. */
/* Error with 24 bits: below 2^-27 */
/* Error with 53 bits: below 2^-57 */
static const number_list sin_series[] = {
    {3, {-0x1.555544p-3, 0x1.1106aap-7, -0x1.990d7ep-13}},
    {6,
     {-0x1.5555555555548p-3, 0x1.111111110f76p-7, -0x1.a01a019bf2b81p-13, 0x1.71de355fa53bap-19,
      -0x1.ae5e5500c0cf2p-26, 0x1.5d8e62825af6cp-33}},
};

/* cos(x) = 1 + x^2 P(x^2), likewise. */
/* Error with 24 bits: below 2^-32 */
/* Error with 53 bits: below 2^-63 */
static const number_list cos_series[] = {
    {4, {-0x1p-1, 0x1.555548p-5, -0x1.6c0b04p-10, 0x1.99989ep-16}},
    {7,
     {-0x1p-1, 0x1.555555555554ap-5, -0x1.6c16c16c14e4ap-10, 0x1.a01a019c68a06p-16, -0x1.27e4f7d905221p-22,
      0x1.1ee9cccfa68eep-29, -0x1.8f9f705a446e3p-37}},
};

/* asin(x) = x + x^3 P(x^2), for |x| <= 1/2. */
/* Error with 24 bits: below 2^-27 */
/* Error with 53 bits: below 2^-55 */
static const number_list asin_series[] = {
    {5, {0x1.5555c8p-3, 0x1.330206p-4, 0x1.747b72p-5, 0x1.8c415ap-6, 0x1.5959aap-5}},
    {12,
     {0x1.555555555539p-3, 0x1.333333336e80fp-4, 0x1.6db6db427a4f8p-5, 0x1.f1c72c38fb342p-6,
      0x1.6e89f440197a7p-6, 0x1.1c6be1a687738p-6, 0x1.c6fdc1aaa5332p-7, 0x1.8ec2fca60444ep-7,
      0x1.abcf5cd7c4303p-8, 0x1.3ff4a990b2acep-6, -0x1.09d32833a132cp-6, 0x1.056d6c813a1d3p-5}},
};

/* atan(x) = x + x^3 P(x^2), for |x| <= 1. */
/* Error with 24 bits: below 2^-25 */
/* Error with 53 bits: below 2^-57 */
static const number_list atan_series[] = {
    {8,
     {-0x1.5554dcp-2, 0x1.9978eep-3, -0x1.230abp-3, 0x1.b4dfdcp-4, -0x1.3553f4p-4, 0x1.61f756p-5,
      -0x1.0c23fep-6, 0x1.7ec1c4p-9}},
    {20, {-0x1.5555555555526p-2, 0x1.99999999955b4p-3,  -0x1.249249237f57dp-3,  0x1.c71c717fcf76dp-4,
          -0x1.745d11ae74c7ap-4, 0x1.3b13669a2a047p-4,  -0x1.110e5126fd02dp-4,  0x1.e1bba66c1a4b8p-5,
          -0x1.ae5e72c0e6984p-5, 0x1.82dad79d1736p-5,   -0x1.59a3ff2ac6667p-5,  0x1.2c2e5ccfd4e26p-5,
          -0x1.e9fa0da6643e9p-6, 0x1.683cc98472e13p-6,  -0x1.c78fcd542af16p-7,  0x1.d7b927bbdceedp-8,
          -0x1.7a399ad4364a2p-9, 0x1.b3facbcd7bb8ap-11, -0x1.3f364d4b9695cp-13, 0x1.bbed9f7b04237p-17}},
};

/* The bits of 2 / pi after 40 zeros, most significant first. */
static const uint64_t two_over_pi_words[] = {
    10680707u,
    7948365250044897111u,
    15129056650249069205u,
    11041774673267151203u,
    12384542481737786478u,
    4198003370759702830u,
    16864240705147379179u,
    2067479502231470645u,
    17667264291183107184u,
    2788959065113989590u,
    4144247590493127775u,
    10069478293056256151u,
    18437180075161890577u,
    10041349782970906238u,
    14927122732533368383u,
    7394453097578571706u,
    14405860658392139577u,
    17837160065105918815u,
    12763075299702604592u,
};

/* Where erf changes formula, the centre of the second one, and where erf reaches 1. */
static const number_list erf_landmarks[] = {
    {3, {0x1.2p0, 0, 0x1.f8p1}},
    {3, {0x1.2p0, 0x1.8p0, 0x1.7cp2}},
};

/* erf(x) = x + x P(x^2), up to the change. */
/* Error with 24 bits: below 2^-27 */
/* Error with 53 bits: below 2^-56 */
static const number_list erf_series[] = {
    {7,
     {0x1.06eba8p-3, -0x1.81272ep-2, 0x1.ce2984p-4, -0x1.b7bbdcp-6, 0x1.522ecap-8, -0x1.9726ep-11,
      0x1.284434p-14}},
    {13,
     {0x1.06eba8214db68p-3, -0x1.812746b0379c7p-2, 0x1.ce2f21a041be2p-4, -0x1.b82ce3124e71bp-6,
      0x1.565bcd0714f18p-8, -0x1.c02db2dd10ce2p-11, 0x1.f9a30955d5debp-14, -0x1.f4d04e551af62p-17,
      0x1.b9cd820760e3bp-20, -0x1.5e9bce3e5e8ebp-23, 0x1.f2d862f7ee658p-27, -0x1.2b426e2bc117ap-30,
      0x1.cb622dda23a3cp-35}},
};

/* erfc(x) = P(x - centre)^8, after the change, with a small absolute error. */
/* Error with 24 bits: below 2^-27 */
/* Error with 53 bits: below 2^-55 */
static const number_list erfc_root_series[] = {
    {7,
     {0x1.004b7cp0, -0x1.2b7b0cp-3, -0x1.e8bd6ap-5, -0x1.a256fp-7, 0x1.bb673p-7, -0x1.55bc6ep-9,
      0x1.54f202p-13}},
    {18,
     {0x1.4f612f6d1f5dep-1, -0x1.2631f0ab9e1c3p-2, -0x1.4a717682d3aabp-7, 0x1.53a8b64505efap-6,
      -0x1.124bb23617dc5p-11, -0x1.29a0e32da628p-10, 0x1.f42f798eec0ap-14, 0x1.03eda4ef94da2p-15,
      -0x1.77b29741b4261p-18, -0x1.3031286eb41d8p-22, 0x1.6a551a3d3d069p-25, 0x1.e5d5069f7976fp-26,
      -0x1.485cb835b5fc2p-28, -0x1.2285202693956p-31, 0x1.383be9c3b7379p-32, -0x1.b2d1c3dfb96fap-35,
      0x1.578051ba3423ep-38, -0x1.01949ab9a8c02p-42}},
};

#endif
