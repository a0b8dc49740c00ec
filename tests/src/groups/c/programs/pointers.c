typedef struct { float low, high; int counts[3]; } range;

void exchange(int *p, int *q) { int t = *p; *p = *q; *q = t; }
void bump_both(int *p, int *q) { ++*p; *q *= 2; p[0] += 3; }
int sum(const int values[], int count) { int total = 0; for (int i = 0; i < count; i++) total += values[i]; return total; }
void fill(int *__restrict__ to, int count, int value) { while (count--) *(to + count) = value + count; }
void widen(range *r, float v);
void widen_twice(range *r, float v) { widen(r, v); widen(r, -v); fill(r->counts + 1, 2, 40); }
void widen(range *r, float v) { r->low = fminf(r->low, v); (*r).high = fmaxf(r->high, v); r->counts[0]++; }

// For each row:
int p = m & 255, q = n & 255, k = n & 1;
exchange(&p, &q); INTEGER(p); INTEGER(q);
bump_both(&p, &p); INTEGER(p);

int row[5] = {1, 2, 3, 4, 5}, square[2][3] = {{1, 2, 3}, {4, 5, 6}};
exchange(&row[k], row + 4 - k); fill(square[k], 2, q); fill(&row[2], 1, -1);
INTEGER(sum(row, 5)); INTEGER(sum(&row[1], 2)); INTEGER(*row); INTEGER(sum(square[0], 3)); INTEGER(sum(square[1] + 1, 2));

int *middle = &row[k + 1];
const int *start = middle - 1;
k = 0;
middle[1] = 70; middle[-1]++;
INTEGER(*start); INTEGER(start[2]); INTEGER(row[2]); INTEGER(row[3]);

range one = {0}, many[2] = {{0}};
widen_twice(&one, x); widen_twice(&many[n & 1], y); exchange(&one.counts[m & 1], &many[1].counts[2]);
EXACT(one.low); EXACT(one.high); EXACT(many[0].low); EXACT(many[1].high); INTEGER(sum(one.counts, 3)); INTEGER(sum(many[1].counts, 3));

float whole, specials[] = {x, 0, -0.0f, INFINITY, -INFINITY, 1, -3, 1e30f * y};
double wide;
int exponent;
for (int i = 0; i < 8; i++) {
    EXACT(frexpf(specials[i], &exponent)); INTEGER(exponent);
    EXACT(modff(specials[i], &whole)); EXACT(whole);
}
EXACT(frexp(x * 1e-310, &row[0])); INTEGER(row[0]); EXACT(modf(m / 7.0, &wide)); EXACT(wide);
