double gain = 1;
double table[8];
