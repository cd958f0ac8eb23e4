/* SHA-256, as FIPS 180-4 defines it. */
#include "backend/c/digest.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

enum { BLOCK_BYTES = 64, ROUNDS = 64, STATE_WORDS = 8 };

typedef struct hasher {
    uint32_t state[STATE_WORDS], constants[ROUNDS];
} hasher;

static uint32_t fraction_bits(double root) { return (uint32_t)ldexp(root - floor(root), 32); }

/* The standard's constants are the fractions of the square and cube roots of the first primes. */
static hasher hasher_new(void) {
    hasher h;
    for (int number = 2, found = 0; found < ROUNDS; number++) {
        int factor = 2;
        while (number % factor) factor++;
        if (factor < number) continue;
        if (found < STATE_WORDS) h.state[found] = fraction_bits(sqrt(number));
        h.constants[found++] = fraction_bits(cbrt(number));
    }
    return h;
}

static uint32_t rotate(uint32_t word, int bits) { return word >> bits | word << (32 - bits); }

static void absorb(hasher *h, const unsigned char *block) {
    uint32_t words[ROUNDS], v[STATE_WORDS];
    for (int i = 0; i < 16; i++, block += 4)
        words[i] = (uint32_t)block[0] << 24 | (uint32_t)block[1] << 16 | (uint32_t)block[2] << 8 | block[3];
    for (int i = 16; i < ROUNDS; i++) {
        uint32_t early = words[i - 15], late = words[i - 2];
        words[i] = words[i - 16] + (rotate(early, 7) ^ rotate(early, 18) ^ early >> 3) + words[i - 7] +
                   (rotate(late, 17) ^ rotate(late, 19) ^ late >> 10);
    }
    memcpy(v, h->state, sizeof v);
    for (int i = 0; i < ROUNDS; i++) {
        uint32_t choice = (v[4] & v[5]) ^ (~v[4] & v[6]), majority = (v[0] & v[1]) ^ (v[2] & (v[0] ^ v[1]));
        uint32_t first = v[7] + (rotate(v[4], 6) ^ rotate(v[4], 11) ^ rotate(v[4], 25)) + choice +
                         h->constants[i] + words[i];
        uint32_t second = (rotate(v[0], 2) ^ rotate(v[0], 13) ^ rotate(v[0], 22)) + majority;
        v[7] = v[6], v[6] = v[5], v[5] = v[4], v[4] = v[3] + first;
        v[3] = v[2], v[2] = v[1], v[1] = v[0], v[0] = first + second;
    }
    for (int i = 0; i < STATE_WORDS; i++) h->state[i] += v[i];
}

const char *digest(blob message) {
    hasher h = hasher_new();
    size_t rest = message.size % BLOCK_BYTES, whole = message.size - rest;
    for (size_t i = 0; i < whole; i += BLOCK_BYTES) absorb(&h, (const unsigned char *)message.bytes + i);

    unsigned char last[2 * BLOCK_BYTES] = {0};
    size_t padded = rest + 9 > BLOCK_BYTES ? 2 * BLOCK_BYTES : BLOCK_BYTES;
    memcpy(last, message.bytes + whole, rest);
    last[rest] = 0x80;
    for (size_t i = 0; i < 8; i++)
        last[padded - 1 - i] = (unsigned char)((uint64_t)message.size * 8 >> 8 * i);
    for (size_t i = 0; i < padded; i += BLOCK_BYTES) absorb(&h, last + i);

    text out = {0};
    for (int i = 0; i < STATE_WORDS; i++) append(&out, "%08x", h.state[i]);
    return text_string(&out);
}
