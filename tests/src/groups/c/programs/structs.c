struct point { float x, y; };
typedef struct { char tag; double weight; short ends[3]; bool is_set; } item;
typedef struct ray { struct point from, to; float complex phase; } ray;
struct grid { int cells[2][3]; struct point corners[2]; };

struct point middle(ray r) {
    struct point half = {(r.from.x + r.to.x) / 2, (r.from.y + r.to.y) / 2};
    r.from.x = 99;
    return half;
}

struct point nearer(struct point p, struct point q) {
    if (fabsf(p.x) < fabsf(q.x)) return p;
    return q;
}

struct grid counting(int start) {
    struct grid g = {0};
    for (int i = 0; i < 6; i++) g.cells[i / 3][i % 3] = start + i;
    return g;
}

// For each row:
INTEGER(sizeof(struct point)); INTEGER(sizeof(item)); INTEGER(sizeof(ray)); INTEGER(sizeof(struct grid));

struct point point = {x, y}, other = point, origin = {0};
other.y += 1;
EXACT(point.y); EXACT(other.y); EXACT(origin.y); EXACT(nearer(point, (struct point){y, 2}).y);
EXACT((m > 0 ? point : other).y); EXACT((origin = other).y); EXACT(origin.x); EXACT((m++, point).x);

ray r = {point, {3, m & 7}, y * I}, flat = {1, 2, x, 4, 5};
EXACT(middle(r).x); EXACT(middle(r).y); EXACT(r.from.x); PARTS(r.phase); EXACT(flat.to.x); PARTS(flat.phase);

item items[] = {{300, x, {1, 2}, n}, 'b', 2.5, 4, 5, 6, 0, {7}};
int k = n & 1;
items[k].ends[k + 1] *= 10;
items[2] = items[1 - k];
INTEGER(sizeof items); INTEGER(sizeof items[0].ends);
for (int i = 0; i < 3; i++) {
    INTEGER(items[i].tag); EXACT(items[i].weight); INTEGER(items[i].ends[1]); INTEGER(items[i].ends[i]); INTEGER(items[i].is_set);
}

struct grid g = counting(n & 15);
g.cells[k][m & 1]--;
g.corners[k] = point;
g.corners[1 - k].y = 8;
INTEGER(g.cells[0][0]); INTEGER(g.cells[1][m & 1]); INTEGER(counting(2).cells[k][2]); EXACT(g.corners[0].y); EXACT(g.corners[1].x);

{
    struct point { int only; } inner = {m};
    INTEGER(inner.only);
}
switch (k) {
    struct point late;
    case 1: late = other; EXACT(late.y);
}
