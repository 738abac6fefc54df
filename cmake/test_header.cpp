// The translation unit that carries the precompiled header of the test programs.
