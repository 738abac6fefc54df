// A halo exchange: a column of 16 KiB goes in and out of 16 MiB that stay on the device.
//! buffer a uint 4194304
//! host in uint 4096
//! host out uint 4096
//! repeat 10
//! write a in rows:1024
//! launch stir 4194304 256 a
//! read a out rows:1024
//! check a
//! check out
//* 4194304%4096
kernel void stir(global uint* a) { a[get_global_id(0)] = a[get_global_id(0)] * 5 + 1; }
