long n = a[idx];
switch (idx) { int seen; case 0: case 'a': seen = 1; default: n += seen; break; case -1: return; }
for (unsigned char i = 0, j = 9; ; i++, j--) { if (i & 1) continue; if (i > j || n / j) break; }
do n = n % 7 ? n >> 1 : -n / 3; while (n > 1 && b[n]);
c[idx] = n;
