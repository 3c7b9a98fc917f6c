// A library that `bugs.c` loads after it has started the SDK.
void score_goal(int *goals) {
    ++*goals; // Bug: plugin
}
