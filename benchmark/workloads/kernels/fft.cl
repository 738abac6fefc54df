// Radix-2 passes of a Stockham FFT, with twiddles computed in the kernel.
//! buffer signal float 2097152
//! buffer even float 2097152
//! buffer odd float 2097152
//! launch fft_pass 524288 - signal even 1
//! launch fft_pass 524288 - even odd 16
//! launch fft_pass 524288 - odd even 1024
//! launch fft_pass 524288 - even odd 65536
//! check odd
//* 524288^2%65536 2097152^2
kernel void fft_pass(global const float2* from, global float2* to, int span) {
  int i = get_global_id(0), k = i & (span - 1), j = ((i - k) << 1) + k;
  float angle = -M_PI_F * k / span, c = cos(angle), s = sin(angle);
  float2 a = from[i], b = from[i + get_global_size(0)];
  b = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
  to[j] = a + b;
  to[j + span] = a - b;
}
