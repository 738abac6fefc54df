// A sequence of 100 tiny dependent launches, replayed and waited for 100 times, as a solver's iterations are.
//! buffer even uint 256
//! buffer odd uint 256
//! launch shift 256 64 even odd
//! launch shift 256 64 odd even
//! replay 50
//! finish
//! repeat 100
//! check even
//* 100
kernel void shift(global const uint* from, global uint* to) {
  uint i = get_global_id(0);
  to[i] = from[i] * 5 + from[(i + 1) % 256];
}
