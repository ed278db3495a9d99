/* The least that a program on the device does. It is timed from outside. */
int main(void) {
    int x[32];
#pragma acc parallel loop gang vector copyout(x)
#pragma omp target teams distribute parallel for map(from : x)
    for (int i = 0; i < 32; i++) x[i] = i;
    return x[0];
}
