// One allocation holds the table of rows and the rows.
// test: max-kb=100
#include <stdio.h>
#include <stdlib.h>
#define N 40
static double **mat(int n){
  double **m = calloc(1,n*sizeof(double*)+(size_t)n*n*sizeof(double));
  for (int i=0;i<n;i++)
    m[i]=(double*)(m+n)+(size_t)i*n;
  return m;
}
int main(void){
  double **a=mat(N);
  double **b=mat(N);
  a[5][5]=1;
  for (int t=0;t<50;t++){
    for (int i=1;i<N-1;i++) // @par
      for (int j=1;j<N-1;j++)
        b[i][j]=0.25*(a[i-1][j]+a[i+1][j]+a[i][j-1]+a[i][j+1]);
    for (int i=1;i<N-1;i++) // @par
      for (int j=1;j<N-1;j++)
        a[i][j]=0.25*(b[i-1][j]+b[i+1][j]+b[i][j-1]+b[i][j+1]);
  }
  printf("%.10e\n",a[5][5]);
  return 0;
}
