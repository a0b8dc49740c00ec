#define ALL(z) PARTS(tan(z)); PARTS(tanh(z)); PARTS(sinh(z)); PARTS(cosh(z)); INVERSES(z)
#define INVERSES(z) PARTS(asin(z)); PARTS(acos(z)); PARTS(atan(z)); PARTS(asinh(z)); PARTS(acosh(z)); PARTS(atanh(z))

// For each row:
// Both sides of each branch cut, and the ends of the range.
float complex singles[] = {CMPLXF(x, y), CMPLXF(x, 0.0f), CMPLXF(x, -0.0f), CMPLXF(0.0f, y), CMPLXF(-0.0f, y), CMPLXF(1, y * 1e-30f),
                           CMPLXF(x * 6e37f, y * 6e37f), CMPLXF(x * 1e20f, y)};
for (int i = 0; i < 8; i++) { float complex z = singles[i]; INVERSES(z); }

double complex doubles[] = {CMPLX(x, y), CMPLX(x * 8, y), CMPLX(x, y * 100), CMPLX(-1, y * 1e-200)};
for (int i = 0; i < 4; i++) { double complex z = doubles[i]; ALL(z); }

float complex z = singles[0];
PARTS(ctanf(z)); PARTS(ctanhf(z * 100)); PARTS(csinhf(z)); PARTS(ccoshf(z)); PARTS(cproj(z)); PARTS(cprojf(CMPLXF(x, INFINITY * y)));

// A small argument keeps its digits.
double complex small = doubles[0] * 1e-100, huge = doubles[0] * 3e307;
PARTS(casin(small) * 1e100); PARTS(catanh(small) * 1e100); PARTS(ctanh(small) * 1e100); PARTS(cacosh(huge)); PARTS(catan(huge));
