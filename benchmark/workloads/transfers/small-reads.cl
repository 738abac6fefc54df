// Latency: 1,000 tiny launches, each followed by a blocking read, as when a solver asks whether it has converged.
//! buffer a uint 64
//! host out uint 64
//! repeat 1000
//! launch stir 64 64 a
//! read a out
//! check out
//* 1000
kernel void stir(global uint* a) { a[get_global_id(0)] = a[get_global_id(0)] * 5 + 1; }
