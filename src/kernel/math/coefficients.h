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

/* With s = a / (a + 3), (1 + 2 a) exp(a^2) erfc(a) = 1 + s P(s - 1/2), until erfc underflows. */
/* Error with 24 bits: below 2^-24 */
/* Error with 53 bits: below 2^-54 */
static const number_list erfc_series[] = {
    {10,
     {0x1.03148cp-1, -0x1.8df4d2p0, 0x1.5d408ap1, -0x1.b0fcd2p1, 0x1.79746p1, -0x1.86dff8p0, 0x1.8790c2p-8,
      0x1.49a48ap-1, -0x1.045e5cp-2, -0x1.144dc8p-2}},
    {23, {0x1.03148b5f9261dp-1,   -0x1.8df4cdbd61a93p0,  0x1.5d40a2324c5a6p1,  -0x1.b0fdddbee47aep1,
          0x1.79703b4382873p1,    -0x1.86984b2e0ec7ap0,  0x1.238721476e631p-7, 0x1.426c151d4908bp-1,
          -0x1.2b78987aa7a68p-2,  -0x1.b58ad197d596ap-3, 0x1.b202e11e95d97p-3, 0x1.6ac3265e1f4b7p-4,
          -0x1.17b4ca27ab8fcp-3,  -0x1.cbd7d0c69c634p-5, 0x1.6952a43aa94ccp-4, 0x1.9f3d0484a54efp-5,
          -0x1.bb92a0fe64cf9p-5,  -0x1.9bfdfc472ba8cp-5, 0x1.9e338ab7a2759p-6, 0x1.618f96d80e944p-5,
          -0x1.9fd61fdfadbecp-11, -0x1.6d11e44091f97p-6, -0x1.1faa287552b43p-7}},
};

/* lgamma(y) = (y - 1) (y - 2) (1/2 + P(s)), in the middle range. */
/* Error with 24 bits: below 2^-27 */
/* Error with 53 bits: below 2^-54 */
static const number_list lgamma_series[] = {
    {11,
     {0x1.3d8536p-9, -0x1.cbd9b8p-2, 0x1.081894p-3, -0x1.3c6a34p-3, 0x1.5f9a0ep-4, -0x1.860d36p-4,
      0x1.0842fap-4, -0x1.0c4266p-4, 0x1.7de22p-5, -0x1.34cd1p-4, 0x1.0c4144p-4}},
    {22, {0x1.3d8539b967996p-9, -0x1.cbd9b54ed4b19p-2, 0x1.0818788ef9ce7p-3, -0x1.3c6d0c1c41361p-3,
          0x1.5fa9827e85edcp-4, -0x1.8532720ba2515p-4, 0x1.06aee236c0f98p-4, -0x1.1996e7b8369abp-4,
          0x1.a2a2929174285p-5, -0x1.b96957de260f8p-5, 0x1.5bc5ceaedc83p-5,  -0x1.6afc7e8d41f4fp-5,
          0x1.298777598f13ep-5, -0x1.34a1e674db92ep-5, 0x1.01cfb6fed2811p-5, -0x1.081394e2cd2aep-5,
          0x1.ec8951b8bf49fp-6, -0x1.07de8faae6e61p-5, 0x1.011ba55a9cc4bp-6, -0x1.832ce7142d4d2p-7,
          0x1.8bdd5b76484e2p-5, -0x1.c522c887ea5e4p-5}},
};

/* lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x, from 3 on. */
/* Error with 24 bits: below 2^-24 */
/* Error with 53 bits: below 2^-54 */
static const number_list stirling_series[] = {
    {4, {0x1.555556p-4, -0x1.6c181cp-9, 0x1.9da2b2p-11, -0x1.f37c4p-12}},
    {12,
     {0x1.5555555555555p-4, -0x1.6c16c16c11606p-9, 0x1.a01a017c25965p-11, -0x1.3813689d610dep-11,
      0x1.b948f7951330cp-11, -0x1.f5b0a36c9ac07p-10, 0x1.9b16b5e0a416bp-8, -0x1.aa6757fdb6c98p-6,
      0x1.d0c553e9e2ce1p-4, -0x1.af052385dccc3p-2, 0x1.10fdcb2bd843ep0, -0x1.4ee41d9ec53b4p0}},
};

/* The positive zero of digamma, less 1. */
static const number_list digamma_zero[] = {
    {2, {0x1.d8b618p-2, 0x1.ab5f1ep-27}},
    {2, {0x1.d8b618d5af8fdp-2, 0x1.70d4e4432f052p-55}},
};

/* digamma(y) = (y - zero) (1 + P(s)), in the middle range. */
/* Error with 24 bits: below 2^-26 */
/* Error with 53 bits: below 2^-54 */
static const number_list digamma_series[] = {
    {12,
     {0x1.08dc16p-7, -0x1.5a0c48p0, 0x1.ee9642p-1, -0x1.07bdccp0, 0x1.f49262p-1, -0x1.01a006p0, 0x1.fcd97p-1,
      -0x1.051fecp0, 0x1.c9f2e4p-1, -0x1.a5bbc4p-1, 0x1.8c477ap0, -0x1.c37fe6p0}},
    {24, {0x1.08dc23864e801p-7, -0x1.5a0c4a742175cp0,  0x1.ee95dc9a55b1cp-1, -0x1.07bc6c4e8771dp0,
          0x1.f4b28a733b161p-1, -0x1.01dd63468e7adp0,  0x1.f92140e61c337p-1, -0x1.00690bff8982p0,
          0x1.faf2b365de5p-1,   -0x1.ff930873d0ecp-1,  0x1.fbd602cb2bcp-1,   -0x1.feeda0c9de5ffp-1,
          0x1.fc46754329199p-1, -0x1.fe63e057bef7bp-1, 0x1.fd88dc545dcebp-1, -0x1.002b115ddbdb2p0,
          0x1.f2f34c50a9631p-1, -0x1.eaec361532f0cp-1, 0x1.21cf8dc62426cp0,  -0x1.3a1d3e761e504p0,
          0x1.8c8b24f688a2ep-2, -0x1.e4893fbaa9ff1p-4, 0x1.3524de36047ep1,   -0x1.613b9641d136dp1}},
};

/* digamma(x) = log(x) - 1 / (2 x) + P(1 / x^2) / x^2, from 3 on. */
/* Error with 24 bits: below 2^-23 */
/* Error with 53 bits: below 2^-50 */
static const number_list far_digamma_series[] = {
    {4, {-0x1.555554p-4, 0x1.11046ap-7, -0x1.fe9628p-9, 0x1.865166p-9}},
    {12,
     {-0x1.5555555555551p-4, 0x1.11111110fb59ap-7, -0x1.041040b738b98p-8, 0x1.1110daf7235ep-8,
      -0x1.f0682250726d4p-8, 0x1.587884a0609b5p-6, -0x1.4ae81960c6ef5p-4, 0x1.81cd6a4af7a07p-2,
      -0x1.c5b275cf8aa13p0, 0x1.b875c1e2e8d32p2, -0x1.1ec98c534654fp4, 0x1.660448761c4abp4}},
};

/* B(2 k) / (2 k)!, from k = 1: the weights of the Euler-Maclaurin formula. */
static const number_list euler_maclaurin_weights[] = {
    {4, {0x1.555556p-4, -0x1.6c16c2p-10, 0x1.1566acp-15, -0x1.bbd77ap-21}},
    {8,
     {0x1.5555555555555p-4, -0x1.6c16c16c16c17p-10, 0x1.1566abc011567p-15, -0x1.bbd779334ef0bp-21,
      0x1.66a8f2bf70ebep-26, -0x1.22805d644267fp-31, 0x1.d6db2c4e09162p-37, -0x1.7da4e1f79955cp-42}},
};

/* sin(pi x) / pi = x + x^3 P(x^2), for |x| <= 1/2. */
/* Error with 24 bits: below 2^-27 */
/* Error with 53 bits: below 2^-61 */
static const number_list half_turn_series[] = {
    {4, {-0x1.a51a5ap0, 0x1.9f993cp-1, -0x1.8607dp-3, 0x1.95019ap-6}},
    {8,
     {-0x1.a51a6625307d3p0, 0x1.9f9cb402bc428p-1, -0x1.86a8e4720a12p-3, 0x1.ac6805cc8300bp-6,
      -0x1.33816995daaafp-9, 0x1.3746a0f292486p-13, -0x1.d3e67626a2a9fp-18, 0x1.074097837b121p-22}},
};

/* With w = -log(1 - x^2), erf_inv(x) = x (sqrt(pi) / 2 + w P(w - 5/2)), for w up to 5. */
/* Error with 24 bits: below 2^-24 */
/* Error with 53 bits: below 2^-58 */
static const number_list inverse_erf_series[] = {
    {10,
     {0x1.f7f51cp-3, 0x1.dbe26cp-13, -0x1.cdd3cp-10, 0x1.aafd32p-13, 0x1.8bf4bp-18, -0x1.23f572p-18,
      0x1.7caaaap-22, 0x1.891ab4p-25, -0x1.36388ap-27, 0x1.1396cap-36}},
    {23, {0x1.f7f51afdae3fep-3,   0x1.dbe4239db5666p-13,  -0x1.cdd16cffaf4bp-10,  0x1.aaf86340f922cp-13,
          0x1.89643bcf49388p-18,  -0x1.2378174db6ad8p-18, 0x1.8df9af6786f92p-22,  0x1.735dc35144988p-25,
          -0x1.99c9705a672c2p-27, 0x1.d47ab2982b4d5p-32,  0x1.a74a0b17fdb03p-33,  -0x1.006ed3ccce9b4p-35,
          -0x1.b70874f402a16p-41, 0x1.7ce03a0101838p-41,  -0x1.fbd3bf3d4aec2p-45, -0x1.1c86a3648ce71p-47,
          0x1.214fa61ced634p-49,  -0x1.9a7a6d2bf1338p-55, -0x1.5512c6795ee1ep-55, 0x1.2cc409615040fp-58,
          0x1.94713a6fe8c4ep-62,  -0x1.48f6725ab7137p-64, 0x1.d8e1840c91024p-76}},
};

#endif
