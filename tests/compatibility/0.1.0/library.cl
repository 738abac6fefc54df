// Compiled, and linked with -create-library.
constant int squares[4] = {0, 1, 4, 9};

int weigh(int n) { return squares[n % 4] + popcount(n); }
