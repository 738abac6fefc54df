// Made by fit_polynomials.py. An error is that of the whole function, before any rounding.
#pragma once

#include "instructions.h"

// expm1(x) = x + x^2 P(x), for x in [-0.348, 0.348]. Error 2^-26.2.
HELPER float exp_tail(float x) {
  float p = 0x1.6bee54p-10f;
  p = mad(p, x, 0x1.122988p-7f);
  p = mad(p, x, 0x1.555674p-5f);
  p = mad(p, x, 0x1.5554aep-3f);
  p = mad(p, x, 0x1.fffffep-2f);
  return p;
}

// expm1(x) = x + x^2 P(x), for x in [-0.348, 0.348]. Error 2^-55.6.
HELPER double exp_tail(double x) {
  double p = 0x1.ae6c5de11acf7p-26;
  p = mad(p, x, 0x1.28a368846d607p-22);
  p = mad(p, x, 0x1.71de88eb277e3p-19);
  p = mad(p, x, 0x1.a019a5f5a0cbbp-16);
  p = mad(p, x, 0x1.a01a017430cd9p-13);
  p = mad(p, x, 0x1.6c16c17f52b8bp-10);
  p = mad(p, x, 0x1.111111111933bp-7);
  p = mad(p, x, 0x1.5555555552105p-5);
  p = mad(p, x, 0x1.5555555555539p-3);
  p = mad(p, x, 0x1.0000000000005p-1);
  return p;
}

// log1p(x) = x + x^2 P(x), for x in [-0.293, 0.414]. Error 2^-27.9.
HELPER float log_tail(float x) {
  float p = -0x1.382b68p-4f;
  p = mad(p, x, 0x1.0847d8p-3f);
  p = mad(p, x, -0x1.0f37cap-3f);
  p = mad(p, x, 0x1.227184p-3f);
  p = mad(p, x, -0x1.542760p-3f);
  p = mad(p, x, 0x1.99a3f8p-3f);
  p = mad(p, x, -0x1.000426p-2f);
  p = mad(p, x, 0x1.555550p-2f);
  p = mad(p, x, -0x1.fffff8p-2f);
  return p;
}

// 2 atanh(s) = 2s + 2s^3/3 + s^5 P(x), x = s^2, for x in [0, 0.0295]. Error 2^-36.8.
HELPER float atanh_tail(float x) {
  float p = 0x1.dfa5b2p-3f;
  p = mad(p, x, 0x1.245268p-2f);
  p = mad(p, x, 0x1.999a00p-2f);
  return p;
}

// 2 atanh(s) = 2s + 2s^3/3 + s^5 P(x), x = s^2, for x in [0, 0.0295]. Error 2^-66.3.
HELPER double atanh_tail(double x) {
  double p = 0x1.0e539c98eb997p-3;
  p = mad(p, x, 0x1.0f7e243106c98p-3);
  p = mad(p, x, 0x1.3b1efede487d0p-3);
  p = mad(p, x, 0x1.745ce97eb0fa0p-3);
  p = mad(p, x, 0x1.c71c722e80074p-3);
  p = mad(p, x, 0x1.2492492457162p-2);
  p = mad(p, x, 0x1.9999999999b36p-2);
  return p;
}

// sin(r) = r + r^3 P(x), x = r^2, for x in [0, 0.63]. Error 2^-27.9.
HELPER float sin_tail(float x) {
  float p = -0x1.992050p-13f;
  p = mad(p, x, 0x1.1106d4p-7f);
  p = mad(p, x, -0x1.555544p-3f);
  return p;
}

// sin(r) = r + r^3 P(x), x = r^2, for x in [0, 0.63]. Error 2^-57.7.
HELPER double sin_tail(double x) {
  double p = 0x1.5d7c8eb2f4aedp-33;
  p = mad(p, x, -0x1.ae5e195205ad9p-26);
  p = mad(p, x, 0x1.71de351625aa4p-19);
  p = mad(p, x, -0x1.a01a019ba1cf3p-13);
  p = mad(p, x, 0x1.111111110f501p-7);
  p = mad(p, x, -0x1.5555555555547p-3);
  return p;
}

// cos(r) = 1 + x P(x), x = r^2, for x in [0, 0.63]. Error 2^-33.7.
HELPER float cos_tail(float x) {
  float p = 0x1.98efd2p-16f;
  p = mad(p, x, -0x1.6c074ap-10f);
  p = mad(p, x, 0x1.55553ap-5f);
  p = mad(p, x, -0x1.000000p-1f);
  return p;
}

// cos(r) = 1 + x P(x), x = r^2, for x in [0, 0.63]. Error 2^-64.2.
HELPER double cos_tail(double x) {
  double p = -0x1.8f5ebfc8ed296p-37;
  p = mad(p, x, 0x1.1ee93f2606145p-29);
  p = mad(p, x, -0x1.27e4f6e36cb63p-22);
  p = mad(p, x, 0x1.a01a019abe258p-16);
  p = mad(p, x, -0x1.6c16c16c1363cp-10);
  p = mad(p, x, 0x1.5555555555535p-5);
  p = mad(p, x, -0x1.0000000000000p-1);
  return p;
}

// sin(2 pi t) = t P(x), x = t^2, for x in [0, 0.25]. Error 2^-24.0.
HELPER float sin_of_turns(float x) {
  float p = -0x1.8f2770p+3f;
  p = mad(p, x, 0x1.4ac130p+5f);
  p = mad(p, x, -0x1.32758cp+6f);
  p = mad(p, x, 0x1.46665ep+6f);
  p = mad(p, x, -0x1.4abb94p+5f);
  p = mad(p, x, 0x1.921fb4p+2f);
  return p;
}

// cos(2 pi t) = 1 + x P(x), x = t^2, for x in [0, 0.25]. Error 2^-26.3.
HELPER float cos_of_turns(float x) {
  float p = 0x1.a2f74cp+2f;
  p = mad(p, x, -0x1.9fb55cp+4f);
  p = mad(p, x, 0x1.e1603ap+5f);
  p = mad(p, x, -0x1.55cd98p+6f);
  p = mad(p, x, 0x1.03c1b4p+6f);
  p = mad(p, x, -0x1.3bd3cap+4f);
  return p;
}

// tanh(a) = a + a^3 P(x), x = a^2, for x in [0, 0.391]. Error 2^-23.0.
HELPER float tanh_tail(float x) {
  float p = 0x1.f1d138p-7f;
  p = mad(p, x, -0x1.a98ac2p-5f);
  p = mad(p, x, 0x1.108d02p-3f);
  p = mad(p, x, -0x1.5552bap-2f);
  return p;
}

// erf(a) = a P(x) / Q(x), x = a^2, for x in [0, 15.4]. Error 2^-25.6.
HELPER float erf_numerator(float x) {
  float p = 0x1.12ac52p-19f;
  p = mad(p, x, 0x1.2a9ea8p-12f);
  p = mad(p, x, 0x1.ee2540p-9f);
  p = mad(p, x, 0x1.b038fcp-5f);
  p = mad(p, x, 0x1.86376ep-3f);
  p = mad(p, x, 0x1.20dd74p+0f);
  return p;
}
HELPER float erf_denominator(float x) {
  float p = 0x1.3f2e66p-15f;
  p = mad(p, x, 0x1.30f004p-10f);
  p = mad(p, x, 0x1.eacdeep-7f);
  p = mad(p, x, 0x1.d397f2p-4f);
  p = mad(p, x, 0x1.011f18p-1f);
  p = mad(p, x, 0x1.000000p+0f);
  return p;
}

// erfc(x) = exp(-x^2) P(x) / Q(x), for x in [0, 10.1]. Error 2^-27.3.
HELPER float erfc_numerator(float x) {
  float p = 0x1.0d01e2p-5f;
  p = mad(p, x, 0x1.d5d67ap-3f);
  p = mad(p, x, 0x1.76c9b4p-1f);
  p = mad(p, x, 0x1.3d2166p+0f);
  p = mad(p, x, 0x1.000000p+0f);
  return p;
}
HELPER float erfc_denominator(float x) {
  float p = 0x1.dccc24p-5f;
  p = mad(p, x, 0x1.a068e8p-2f);
  p = mad(p, x, 0x1.537cc0p+0f);
  p = mad(p, x, 0x1.33979cp+1f);
  p = mad(p, x, 0x1.2eff72p+1f);
  p = mad(p, x, 0x1.000000p+0f);
  return p;
}

// erf(a) = a P(x), x = a^2, for x in [0, 0.562]. Error 2^-60.2.
HELPER double erf_near_zero(double x) {
  double p = 0x1.89e5a7894d86dp-27;
  p = mad(p, x, -0x1.56421e4e9a714p-23);
  p = mad(p, x, 0x1.b90ccd649819dp-20);
  p = mad(p, x, -0x1.f4c5b43282810p-17);
  p = mad(p, x, 0x1.f9a2ad802e791p-14);
  p = mad(p, x, -0x1.c02db11101c2ap-11);
  p = mad(p, x, 0x1.565bcd0312b65p-8);
  p = mad(p, x, -0x1.b82ce3125572dp-6);
  p = mad(p, x, 0x1.ce2f21a042471p-4);
  p = mad(p, x, -0x1.812746b0379e0p-2);
  p = mad(p, x, 0x1.20dd750429b6dp+0);
  return p;
}

// erfc(x) = exp(-x^2) P(x) / Q(x), for x in [0, 27.3]. Error 2^-54.1.
HELPER double erfc_numerator(double x) {
  double p = 0x1.0667ea5cf9f31p-14;
  p = mad(p, x, 0x1.37e4eb5937556p-10);
  p = mad(p, x, 0x1.6b052d720a39bp-7);
  p = mad(p, x, 0x1.0ba0bc2f94b30p-4);
  p = mad(p, x, 0x1.115cf0f926f0ep-2);
  p = mad(p, x, 0x1.8fd197da23194p-1);
  p = mad(p, x, 0x1.a2b74102fafb1p+0);
  p = mad(p, x, 0x1.3002efc5e073dp+1);
  p = mad(p, x, 0x1.187738e18496fp+1);
  p = mad(p, x, 0x1.fffffffffffffp-1);
  return p;
}
HELPER double erfc_denominator(double x) {
  double p = 0x1.d11a35c8021cep-14;
  p = mad(p, x, 0x1.1468b7a582f91p-9);
  p = mad(p, x, 0x1.42a06f75e2e0dp-6);
  p = mad(p, x, 0x1.dead4c17e55fap-4);
  p = mad(p, x, 0x1.ee8533a512ebcp-2);
  p = mad(p, x, 0x1.70e24497706edp+0);
  p = mad(p, x, 0x1.901f017a44bf6p+1);
  p = mad(p, x, 0x1.362d2d96609a4p+2);
  p = mad(p, x, 0x1.47ba992885bccp+2);
  p = mad(p, x, 0x1.a8e5f36399705p+1);
  p = mad(p, x, 0x1.0000000000000p+0);
  return p;
}

// 1 / tgamma(1 + x) = 1 + x P(x), for x in [-0.5, 0.5]. Error 2^-58.2.
HELPER double reciprocal_gamma_tail(double x) {
  double p = 0x1.2bd04bd3429a9p-28;
  p = mad(p, x, -0x1.aecc2edf83510p-23);
  p = mad(p, x, 0x1.306acdc03c3e1p-20);
  p = mad(p, x, -0x1.5038dc2a9ba11p-20);
  p = mad(p, x, -0x1.51cfd61a53181p-16);
  p = mad(p, x, 0x1.0c8ab32fb4094p-13);
  p = mad(p, x, -0x1.c364f79b80952p-13);
  p = mad(p, x, -0x1.317113a4f14e0p-10);
  p = mad(p, x, 0x1.d919c522f2523p-8);
  p = mad(p, x, -0x1.3b4af282dd2c5p-7);
  p = mad(p, x, -0x1.59af103c2c5d7p-5);
  p = mad(p, x, 0x1.5512320b43364p-3);
  p = mad(p, x, -0x1.5815e8fa272d7p-5);
  p = mad(p, x, -0x1.4fcf4026afa26p-1);
  p = mad(p, x, 0x1.2788cfc6fb619p-1);
  return p;
}
