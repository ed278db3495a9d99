#include <stdio.h>
#include <stdlib.h>
int main(int argc,char**argv){
double *a=calloc(1000,8);
long n=argc;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
n = n/2 + n%3;
double*b=calloc(n+1,8);
n=0;
for(int i=0;i<argc;i++)
 b[i]+=1;
for (int i = 0; i < 1000; i++)
 a[i] += 1;
printf("%g\n",a[1]);
}
