// As writes, but from pinned memory.
//! buffer a uint 4194304
//! pinned in uint 4194304
//! repeat 4
//! write a in
//! launch stir 4194304 256 a
//! check a
//* 4194304%4096
kernel void stir(global uint* a) { a[get_global_id(0)] = a[get_global_id(0)] * 5 + 1; }
