// Turns packed RGB into grey, through a table of bytes.
//! buffer rgb uchar 25165824
//! buffer curve uchar 256
//! buffer grey uchar 8388608
//! launch tone 8388608 - rgb curve grey
//! check grey
kernel void tone(global const uchar* rgb, global const uchar* curve, global uchar* grey) {
  int i = get_global_id(0);
  grey[i] = curve[(77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8];
}
