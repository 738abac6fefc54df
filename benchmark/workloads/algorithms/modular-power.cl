// Modular exponentiation in 64-bit arithmetic.
//! buffer x uint 131072
//! buffer out uint 131072
//! launch power 131072 - x out 1000000007
//! check out
kernel void power(global const uint* x, global uint* out, uint modulus) {
  ulong base = x[get_global_id(0)] % modulus, result = 1;
  for (uint e = x[get_global_id(0)]; e != 0; e >>= 1) {
    if (e & 1) result = result * base % modulus;
    base = base * base % modulus;
  }
  out[get_global_id(0)] = result;
}
