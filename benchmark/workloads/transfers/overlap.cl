// Three queues each write 4 MiB of pinned memory, compute and read it back. One queue's transfers can overlap
// another's kernel.
//! buffer a uint 1048576
//! pinned a_host uint 1048576
//! buffer b uint 1048576
//! pinned b_host uint 1048576
//! buffer c uint 1048576
//! pinned c_host uint 1048576
//! repeat 4
//! queue 1
//! write a a_host async
//! launch churn 262144 256 a 256
//! read a a_host async
//! queue 2
//! write b b_host async
//! launch churn 262144 256 b 256
//! read b b_host async
//! queue 3
//! write c c_host async
//! launch churn 262144 256 c 256
//! read c c_host async
//! check a_host
//! check b_host
//! check c_host
//* 262144 1048576
kernel void churn(global uint4* a, int steps) {
  uint4 x = a[get_global_id(0)];
  for (int i = 0; i < steps; ++i) x = x * x + x;
  a[get_global_id(0)] = x;
}
