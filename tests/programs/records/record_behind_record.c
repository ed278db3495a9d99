// The arrays lie two pointers deep.
// test: max-kb=100
#include <stdio.h>
#include <stdlib.h>
#define N 40
typedef struct {double *a; double *b;} F;
typedef struct {int n; F *f;} G;
int main(void){
  G *g=malloc(sizeof *g);
  g->f=malloc(sizeof(F));
  g->f->a=calloc(N*N,sizeof(double));
  g->f->b=calloc(N*N,sizeof(double));
  g->f->a[5]=1;
  for (int t=0;t<50;t++){
    for (int i=1;i<N*N-1;i++) // @par
      g->f->b[i]=0.5*(g->f->a[i-1]+g->f->a[i+1]);
    for (int i=1;i<N*N-1;i++) // @par
      g->f->a[i]=0.5*(g->f->b[i-1]+g->f->b[i+1]);
  }
  printf("%.10e\n",g->f->a[5]);
  return 0;
}
