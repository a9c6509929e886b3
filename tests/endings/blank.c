/* A library to load many copies of. */
const int blank = 1;
