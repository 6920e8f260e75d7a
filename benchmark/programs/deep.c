// Stacks of 1,000 frames that share their outer calls and differ in their inner ones.
#include <stdlib.h>

static volatile long sink;
static void descend(int depth, unsigned long way);

__attribute__((noinline)) static void left(int depth, unsigned long way) { descend(depth, way); sink++; }
__attribute__((noinline)) static void right(int depth, unsigned long way) { descend(depth, way); sink--; }

__attribute__((noinline)) static void descend(int depth, unsigned long way) {
  if (depth == 0) {
    for (int i = 0; i < 200000; i++) sink += i;
    return;
  }
  (way >> (depth / 32) & 1 ? left : right)(depth - 1, way);
  sink++;
}

int main(void) {
  for (int round = 0; round < 60000; round++) descend(498, random());
}
