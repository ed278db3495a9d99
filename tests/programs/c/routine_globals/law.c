extern double gain, table[8];
static const double bias[2] = {0.25, 0.75};

double response(int i) {
    return gain * table[i % 8] + bias[i % 2];
}
