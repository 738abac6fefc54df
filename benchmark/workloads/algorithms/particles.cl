// Moves particles that are stored as an array of structures, and bounces them off the walls.
//! buffer particles float 4194304
//! launch move 524288 - particles 0.01
//! repeat 4
//! check particles 0.001
typedef struct {
  float x, y, z, vx, vy, vz, mass, age;
} Particle;
kernel void move(global Particle* particles, float dt) {
  Particle p = particles[get_global_id(0)];
  p.vz -= 9.8f * dt / (p.mass + 1);
  p.x += p.vx * dt;
  p.y += p.vy * dt;
  p.z += p.vz * dt;
  if (p.z < 0) p.vz = -0.9f * p.vz;
  p.age += dt;
  particles[get_global_id(0)] = p;
}
