CoordsNDFromIdx(idx + 1, sSize, p);
for (int d = 0; d < 8; ++d) p[d] += sSize.s[d] / 2;
if (N) IdxNDFromCoords(p, sSize, idx); else N = 0;
c[idx] = a[idx] * gain + table[p.s[1]] + tex2D(t, p[0], 0.5f);
