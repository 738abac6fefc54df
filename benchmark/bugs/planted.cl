// Kernels with planted bugs, for compare.py and for the tests of the check. Each is right when BUG is 0, and is compiled
// alone with this paragraph. Groups have 64 work-items. `in` is read-only and has an int for each work-item, all
// different; `out` and `state` have four zeros for each, and `shared` has 256 ints. A comment names what is found on
// its line: a race, an unset value, or a write that is forbidden.
#define KERNEL(name) kernel void name(global int* in, global int* out, global int* state, local int* shared)
#define ID ((int)get_global_id(0))
#define ITEMS ((int)get_global_size(0))
#define LID ((int)get_local_id(0))
#define GROUP ((int)get_group_id(0))
#define LOCAL_BARRIER barrier(CLK_LOCAL_MEM_FENCE)

KERNEL(reverse) {
  shared[LID] = in[ID];  // race
  if (!BUG) LOCAL_BARRIER;
  out[ID] = shared[63 - LID];  // race
}

KERNEL(tree_sum) {
  local int sums[64];
  sums[LID] = in[ID];
  LOCAL_BARRIER;
  for (int step = 32; step > 0; step /= 2) {
    if (LID < step) sums[LID] += sums[LID + step];  // race
    if (!BUG || step == 1) LOCAL_BARRIER;
  }
  if (LID == 0) out[GROUP] = sums[0];
}

KERNEL(warp_sum) {
  volatile local int* sums = shared;
  sums[LID] = in[ID];
  LOCAL_BARRIER;
  if (LID < 32) sums[LID] += sums[LID + 32];
  LOCAL_BARRIER;
  if (LID < 16) sums[LID] += sums[LID + 16];  // race
  if (!BUG) LOCAL_BARRIER;
  if (LID < 8) out[ID] = sums[LID] + sums[LID + 8];  // race
}

KERNEL(scan_in_place) {
  shared[LID] = in[ID];
  LOCAL_BARRIER;
  for (int step = 1; step < 64; step *= 2) {
    const int before = LID >= step ? shared[LID - step] : 0;  // race
    if (!BUG) LOCAL_BARRIER;
    shared[LID] += before;  // race
    LOCAL_BARRIER;
  }
  out[ID] = shared[LID];
}

KERNEL(tile_reused) {
  local float tile[64];
  float sum = 0;
  for (int turn = 0; turn < 3; ++turn) {
    tile[LID] = in[(ID + 64 * turn) % ITEMS];  // race
    LOCAL_BARRIER;
    for (int i = 0; i < 8; ++i) sum += tile[(LID + i) % 64];  // race
    if (!BUG) LOCAL_BARRIER;
  }
  out[ID] = sum;
}

KERNEL(broadcast) {
  local int chosen;
  if (LID == 63) chosen = 0;
  LOCAL_BARRIER;
  if (LID == 0) chosen = in[GROUP];  // race
  if (!BUG) LOCAL_BARRIER;
  out[ID] = chosen;  // race
}

KERNEL(one_slot_for_two) {
  shared[BUG ? LID / 2 : LID] = in[ID];  // race
  LOCAL_BARRIER;
  out[ID] = shared[LID / 2];
}

KERNEL(lacks_global_flag) {
  state[ID] = in[ID];  // race
  barrier(BUG ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
  out[ID] = state[ID ^ 1];  // race
}

KERNEL(lacks_local_flag) {
  shared[LID] = in[ID];  // race
  barrier(BUG ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
  out[ID] = shared[LID ^ 1];  // race
}

KERNEL(barrier_for_all_groups) {
  state[ID] = in[ID];  // race
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[ID] = state[BUG ? (ID + 64) % ITEMS : ID ^ 1];  // race
}

KERNEL(stencil_in_place) {
  const int left = out[max(ID - 1, 0)];  // race
  (BUG ? out : state)[ID] = left + in[ID];  // race
}

KERNEL(first_and_last_group) {
  if (ID == 0) out[0] = 1;  // race
  if (ID == ITEMS - 1) out[BUG ? 0 : 1] = 2;  // race
  state[ID] = in[ID];
}

KERNEL(same_value) {
  out[0] = BUG ? GROUP : 7;  // race
  state[ID] = in[ID];
}

KERNEL(plain_histogram) {
  if (BUG)
    out[in[ID] % 16] += 1;  // race
  else
    atomic_inc(&out[in[ID] % 16]);
}

KERNEL(histogram_read_early) {
  shared[LID] = 0;
  LOCAL_BARRIER;
  atomic_add(&shared[in[ID] % 64], 1);  // race
  if (!BUG) LOCAL_BARRIER;
  out[ID] = shared[LID];  // race
}

KERNEL(counter_cleared_late) {
  if (BUG && ID == ITEMS - 1) state[0] = 0;  // race
  out[ID] = atomic_inc(state);  // race
}

KERNEL(one_byte) {
  global uchar* bytes = (global uchar*)out;
  bytes[ID] = in[ID] | 1;  // race
  state[ID] = BUG ? out[ID / 4] : bytes[ID];  // race
}

KERNEL(vectors_overlap) {
  vstore4((int4)(in[ID]), 0, out + ID * (BUG ? 3 : 4));  // race
}

KERNEL(struct_copies) {
  typedef struct { int key, values[2]; } Entry;
  local Entry* entries = (local Entry*)shared;
  const Entry own = {in[ID], {1, 2}};
  entries[LID] = own;  // race
  if (!BUG) LOCAL_BARRIER;
  ((global Entry*)out)[ID] = entries[LID ^ 1];  // race
}

KERNEL(copy_not_awaited) {
  event_t copied = async_work_group_copy(shared, in + 64 * GROUP, 64, 0);  // race
  if (!BUG) wait_group_events(1, &copied);
  out[ID] = shared[LID];  // race
  if (BUG) wait_group_events(1, &copied);
}

KERNEL(last_group_sums) {
  local int is_last;
  if (LID == 0) {
    state[1 + GROUP] = in[GROUP];  // race
    if (!BUG) mem_fence(CLK_GLOBAL_MEM_FENCE);
    is_last = atomic_inc(state) == get_num_groups(0) - 1;
  }
  LOCAL_BARRIER;
  int sum = 0;
  for (int i = LID; is_last && i < get_num_groups(0); i += 64) sum += state[1 + i];  // race
  out[ID] = sum;
}

KERNEL(wrong_lock) {
  state[ITEMS + ID] = in[ID];
  if (LID != 0) return;
  global int* lock = state + (BUG ? GROUP % 2 : 0);
  while (atomic_cmpxchg(lock, 0, 1) != 0) {}
  out[0] += in[GROUP];  // race
  atomic_xchg(lock, 0);
}

KERNEL(unset_sum) {
  int sum;
  if (!BUG) sum = 0;
  for (int i = 0; i < 1 + in[ID] % 4; ++i)
    sum += in[(ID + i) % ITEMS];  // unset
  out[ID] = sum;
}

KERNEL(unset_on_one_path) {
  float scale;
  if (!BUG || in[ID] % 5 != 0) scale = in[ID];
  out[ID] = 2 * scale;  // unset
}

KERNEL(unset_element) {
  int window[8];
  for (int i = 0; i < 8 - BUG; ++i) window[i] = in[(ID + i) % ITEMS];
  out[ID] = window[in[ID] % 8];  // unset
}

KERNEL(unset_member) {
  typedef struct { char tag; int low, high; } Range;
  Range range;
  range.tag = 1;
  range.low = in[ID];
  if (!BUG) range.high = 9;
  out[ID] = range.high - range.low;  // unset
}

KERNEL(unset_component) {
  float4 point;
  point.xy = (float2)(in[ID], 1);
  if (!BUG) point.z = 2;
  const float4 twice = 2 * point;  // unset
  out[ID] = twice.x + twice.z;
}

KERNEL(unset_halo) {
  local int tile[66];
  tile[LID + 1] = in[ID];
  if (LID == 0) tile[0] = 0;
  if (LID == 0 && !BUG) tile[65] = 0;
  LOCAL_BARRIER;
  const int left = tile[LID];
  const int right = tile[LID + 2];  // unset
  out[ID] = left + right;
}

KERNEL(unset_in_later_groups) {
  if (!BUG || GROUP == 0) shared[LID] = in[ID];
  LOCAL_BARRIER;
  out[ID] = shared[63 - LID];  // unset
}

KERNEL(unset_histogram) {
  if (!BUG) shared[LID] = 0;
  LOCAL_BARRIER;
  atomic_inc(&shared[LID ^ 1]);  // unset
  LOCAL_BARRIER;
  out[ID] = shared[LID];
}

KERNEL(unset_condition) {
  if (!BUG || LID < 60) shared[LID] = in[ID];
  if (shared[LID] > 100) out[ID] = 1;  // unset
}

KERNEL(unset_index) {
  if (!BUG || LID != 9) shared[LID] = in[ID];
  out[ID] = in[shared[LID] & 63];  // unset
}

KERNEL(writes_its_input) {
  (BUG ? in : out)[ID] = in[ID] + 1;  // forbidden
}
