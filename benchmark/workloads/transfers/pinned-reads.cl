// As reads, but into pinned memory.
//! buffer a uint 4194304
//! pinned out uint 4194304
//! repeat 4
//! launch stir 4194304 256 a
//! read a out
//! check out
//* 4194304%4096
kernel void stir(global uint* a) { a[get_global_id(0)] = a[get_global_id(0)] * 5 + 1; }
