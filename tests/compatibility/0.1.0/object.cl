// Compiled, and not linked.
int weigh(int n);

kernel void weigh_all(global int* out) { out[get_global_id(0)] = 2 * weigh(get_global_id(0)); }
