# Builds the module against an installed SDK, which pkg-config must find. The SDK is linked in, so it is one file.
CFLAGS ?= -O2 -g -Wall -Wextra

qagamex86_64.so: module.c scoreboard.c scoreboard.h
	$(CC) -std=c99 $(CFLAGS) -shared -fPIC -fvisibility=hidden -o $@ $(filter %.c,$^) \
		$$(pkg-config --variable=libdir matchspool)/libmatchspool.a -Wl,--exclude-libs,ALL,--gc-sections,--as-needed,--build-id \
		$$(pkg-config --cflags --libs --static matchspool)
