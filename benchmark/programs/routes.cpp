// Finds shortest routes on two threads, with the standard library's containers. usage: routes ROUNDS
#include <cstdio>
#include <functional>
#include <map>
#include <queue>
#include <random>
#include <string>
#include <thread>
#include <vector>

using Roads = std::map<std::string, std::vector<std::pair<std::string, int>>>;

static std::string town(int number) { return "town-number-" + std::to_string(number % 2000); }

[[gnu::noinline]] static Roads build_roads(std::mt19937 &random) {
    Roads roads;
    for (int i = 0; i < 8000; i++)
        roads[town(i)].emplace_back(town(random() % 2000), 1 + random() % 100);
    return roads;
}

[[gnu::noinline]] static size_t count_reachable(const Roads &roads, const std::string &start) {
    using Stop = std::pair<int, std::string>;
    std::priority_queue<Stop, std::vector<Stop>, std::greater<>> pending;
    std::map<std::string, int> distances;
    for (pending.emplace(0, start); !pending.empty();) {
        auto [distance, here] = pending.top();
        pending.pop();
        if (distances.emplace(here, distance).second)
            for (const auto &[there, length] : roads.at(here))
                pending.emplace(distance + length, there);
    }
    return distances.size();
}

static void plan(int seed, int rounds) {
    std::mt19937 random(seed);
    size_t total = 0;
    for (int round = 0; round < rounds; round++)
        total += count_reachable(build_roads(random), town(round));
    std::printf("%zu\n", total);
}

int main(int, char **argv) {
    std::thread helper(plan, 1, std::stoi(argv[1]));
    plan(2, std::stoi(argv[1]));
    helper.join();
}
