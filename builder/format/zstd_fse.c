#include "format/zstd_fse.h"

#include <stdlib.h>

#define MOST_SYMBOLS 53
#define RARE (-1) /* the probability "less than one" */

enum mode {
    MODE_PREDEFINED,
    MODE_RLE,
    MODE_DESCRIBED,
    MODE_REPEAT
};

struct distribution {
    unsigned accuracy;
    int16_t probabilities[MOST_SYMBOLS];
};

static const struct alphabet {
    unsigned symbols, largest_accuracy;
    uint32_t first_value; /* each symbol's values follow those of the one before */
    uint8_t extra_bits[MOST_SYMBOLS];
    struct distribution predefined;
} alphabets[FSE_CODES] = {
    /* clang-format off */
    [FSE_LITERALS_LENGTH] = {36, 9, 0,
        {[16] = 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
        {6, {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1,
             RARE, RARE, RARE, RARE}}},
    [FSE_OFFSET] = {32, 8, 1,
        {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27,
         28, 29, 30, 31},
        {5, {1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
             RARE, RARE, RARE, RARE, RARE}}},
    [FSE_MATCH_LENGTH] = {53, 9, 3,
        {[32] = 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
        {6, {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
             1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, RARE, RARE, RARE, RARE, RARE, RARE, RARE}}},
    /* clang-format on */
};

/* Reads a number from 0 to `most`. The smallest take one bit less. */
static uint32_t read_bounded(struct bytes in, size_t *position, uint32_t most)
{
    unsigned short_width = fse_highest_bit(most);
    uint32_t top = 1U << short_width, short_count = 2 * top - 1 - most;
    uint32_t bits = fse_bits(in, *position, short_width + 1);
    bool is_short = bits % top < short_count;
    *position += short_width + !is_short;
    return is_short || bits < top ? bits % top : bits - short_count;
}

static bool read_distribution(const struct alphabet *alphabet, struct bytes *in, struct distribution *out)
{
    size_t position = 4;
    out->accuracy = fse_bits(*in, 0, 4) + 5;
    if (out->accuracy > alphabet->largest_accuracy)
        return false;
    for (uint32_t left = 1U << out->accuracy, symbol = 0; left; symbol++) {
        if (symbol >= alphabet->symbols)
            return false;
        int probability = (int)read_bounded(*in, &position, left + 1) - 1;
        out->probabilities[symbol] = (int16_t)probability;
        left -= (uint32_t)abs(probability);
        for (uint32_t zeros = 3; !probability && zeros == 3; position += 2)
            symbol += zeros = fse_bits(*in, position, 2);
    }
    return bytes_skip(in, howmany(position, 8));
}

/* Gives each state its symbol: rare ones at the end, the others scattered. */
static void spread_symbols(const struct distribution *distribution, uint8_t *symbols)
{
    uint32_t size = 1U << distribution->accuracy, common = size, at = 0;
    for (uint8_t symbol = 0; symbol < MOST_SYMBOLS; symbol++)
        if (distribution->probabilities[symbol] == RARE)
            symbols[--common] = symbol;
    for (uint8_t symbol = 0; symbol < MOST_SYMBOLS; symbol++)
        for (int i = 0; i < distribution->probabilities[symbol]; i++) {
            symbols[at] = symbol;
            do
                at = (at + size / 2 + size / 8 + 3) & (size - 1);
            while (at >= common);
        }
}

static void build_table(struct fse_table *table, const struct alphabet *alphabet,
                        const struct distribution *distribution)
{
    uint32_t bases[MOST_SYMBOLS] = {}, counters[MOST_SYMBOLS] = {};
    uint64_t value = alphabet->first_value;
    for (unsigned symbol = 0; symbol < alphabet->symbols; symbol++) {
        bases[symbol] = (uint32_t)value;
        value += (uint64_t)1 << alphabet->extra_bits[symbol];
        counters[symbol] = (uint32_t)abs(distribution->probabilities[symbol]);
        if (counters[symbol])
            table->largest = value - 1;
    }

    uint8_t symbols[1 << FSE_LARGEST_ACCURACY] = {};
    spread_symbols(distribution, symbols);
    uint32_t size = 1U << distribution->accuracy;
    for (uint32_t state = 0; state < size; state++) {
        uint8_t symbol = symbols[state];
        uint32_t counter = counters[symbol]++;
        unsigned next_bits = distribution->accuracy - fse_highest_bit(counter);
        table->states[state] = (struct fse_state){bases[symbol], (uint16_t)((counter << next_bits) - size),
                                                  alphabet->extra_bits[symbol], (uint8_t)next_bits};
    }
    table->accuracy = distribution->accuracy;
    table->is_known = true;
}

bool fse_table_read(struct fse_table *table, enum fse_code code, unsigned mode, struct bytes *in)
{
    const struct alphabet *alphabet = &alphabets[code];
    struct distribution distribution = {};
    switch ((enum mode)mode) {
    case MODE_PREDEFINED:
        distribution = alphabet->predefined;
        break;
    case MODE_RLE:
        if (!in->len || in->data[0] >= alphabet->symbols)
            return false;
        distribution.probabilities[in->data[0]] = 1;
        bytes_skip(in, 1);
        break;
    case MODE_DESCRIBED:
        if (!read_distribution(alphabet, in, &distribution))
            return false;
        break;
    case MODE_REPEAT:
        return table->is_known;
    }
    build_table(table, alphabet, &distribution);
    return true;
}
