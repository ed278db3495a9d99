/* Exits with 0 only if a kernel ran, and in memory of its own. */
int main(void) {
    int kept[2] = {1, 1}, returned[2] = {0, 0};
#pragma acc parallel loop copyin(kept) copyout(returned)
#pragma omp target map(to : kept) map(from : returned)
    for (int i = 0; i < 2; i++)
        returned[i] = ++kept[i];
    return !(kept[1] == 1 && returned[1] == 2);
}
