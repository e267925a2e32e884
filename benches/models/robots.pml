/* Two robots clear an N by N square of any spread of garbage: the twin of robots.gdt, as an
   experienced user of SPIN would write it. Each rule is one d_step, and the square is one word. */
#define CELLS (N * N)
#define CENTRE (N / 2 * N + N / 2)
#define HOPPER 2
#define DIRTY_HERE (dirty >> at & 1)

mtype = { littering, scanning, carrying, returning, finished };

int dirty;
mtype phase = littering;
byte queued, lying, unburnt, at, resume, slips;

inline walk(target) {
  at = (at % N < target % N -> at + 1 :
       (at % N > target % N -> at - 1 :
       (at < target -> at + N : at - N)))
}

active proctype Collector() {
end:
  do
  :: d_step { phase == littering && at < CELLS -> at++ }
  :: d_step { phase == littering && at < CELLS -> dirty = dirty | 1 << at; lying++; unburnt++; at++ }
  :: d_step { phase == littering && at == CELLS -> at = 0; phase = scanning }
  :: d_step { phase == scanning && DIRTY_HERE ->
              dirty = dirty & ~(1 << at); lying--; slips = 0; resume = at; phase = carrying }
  :: d_step { phase == scanning && DIRTY_HERE && slips < 2 -> slips++ }
  :: d_step { phase == scanning && !DIRTY_HERE && at < CELLS - 1 -> at++ }
  :: d_step { phase == scanning && !DIRTY_HERE && at == CELLS - 1 -> assert(dirty == 0); phase = finished }
  :: d_step { phase == carrying && at == CENTRE && queued < HOPPER -> queued++; phase = returning }
  :: d_step { phase == carrying && at != CENTRE -> walk(CENTRE) }
  :: d_step { phase == returning && at == resume -> resume = 0; phase = scanning }
  :: d_step { phase == returning && at != resume -> walk(resume) }
  od
}

active proctype Burner() {
end:
  do
  :: d_step { queued > 0 ->
              assert(unburnt == lying + queued + (phase == carrying)); queued--; unburnt-- }
  od
}
