// Assigns points, stored one after another, to the nearest centre.
//! buffer points float 2097152
//! buffer centres float 512
//! buffer nearest uint 131072
//! launch assign 131072 128 points centres 131072 32 16 nearest
//! check nearest 0.01
//* 131072^2 2097152^2
kernel void assign(global const float* points, global const float* centres, int count, int clusters, int features,
                   global uint* nearest) {
  int p = get_global_id(0), best = 0;
  if (p >= count) return;
  float least = INFINITY;
  for (int c = 0; c < clusters; ++c) {
    float distance = 0;
    for (int f = 0; f < features; ++f) {
      float d = points[p * features + f] - centres[c * features + f];
      distance += d * d;
    }
    if (distance < least) {
      least = distance;
      best = c;
    }
  }
  nearest[p] = best;
}
