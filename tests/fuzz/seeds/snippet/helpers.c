#define AT(x, ...) x##able[__VA_ARGS__]
#if defined AT && 1 << 40 > INT_MAX
typedef const float real;
#endif
real m[][2] = {{1, 0x1.8p1}, 3};
double complex f(double complex z) { if (z.im < 0) return conj(z); return csqrt(z) / I; }
void put(long i, float v) { c[2 * i + 1] = v; }
put(idx, f(m[idx][1] + AT(t, 0)).re + sizeof m);
