typedef decltype(a[0]) T;
struct Sample { float2 at; int counts[2]; complex<float> phase; };

void note(Sample *s, const T &value) { s->counts[value > 0]++; }

Sample samples[2] = {{{1, 2}, 3, 4, {0, 1}}, {}};
auto &chosen = samples[idx & 1];
note(&chosen, b[idx]);
sincosf(table[0], &chosen.at.x, &chosen.at.y);
atomicAdd(c + __popc(chosen.counts[0]), std::norm(tanh(chosen.phase)) + static_cast<T>(erfinv(gain)))
