// The simulated GPU computes with the host's libm, and in glibc 2.28 these four are far off near their zeros.
#include <math.h>

#define j0f(x) float(j0(double(x)))
#define j1f(x) float(j1(double(x)))
#define y0f(x) float(y0(double(x)))
#define y1f(x) float(y1(double(x)))
