// Blocking writes of 16 MiB. The kernel makes each reach the device, and leaves other values there.
//! buffer a uint 4194304
//! host in uint 4194304
//! repeat 4
//! write a in
//! launch stir 4194304 256 a
//! check a
//* 4194304%4096
kernel void stir(global uint* a) { a[get_global_id(0)] = a[get_global_id(0)] * 5 + 1; }
