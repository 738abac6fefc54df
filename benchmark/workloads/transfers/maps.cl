// The host fills 16 MiB through a map, and takes a kernel's results through another.
//! buffer a uint 4194304
//! host data uint 4194304
//! repeat 4
//! write a data map
//! launch stir 4194304 256 a
//! read a data map
//! check data
//* 4194304%4096
kernel void stir(global uint* a) { a[get_global_id(0)] = a[get_global_id(0)] * 5 + 1; }
