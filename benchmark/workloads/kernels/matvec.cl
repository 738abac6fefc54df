// A matrix times a vector, a row for each work-item.
//! buffer matrix float 4194304
//! buffer x float 2048
//! buffer y float 2048
//! repeat 4
//! launch multiply 2048 - matrix x 2048 y
//! check y
//* 2048 4194304^2
kernel void multiply(global const float* matrix, global const float* x, int columns, global float* y) {
  int row = get_global_id(0);
  float sum = 0;
  for (int column = 0; column < columns; ++column) sum += matrix[row * columns + column] * x[column];
  y[row] = sum;
}
