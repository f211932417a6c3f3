/* This file reads the keys 'weight' and 'price' of an entry of 'gpus'. They hold for every GPU of
 * the entry's type, in any node group. */
#include "lib/base/text.h"
#include "lib/site/sections.h"

#define WEIGHT_LEAST 0.01
#define WEIGHT_MOST 100
#define PRICE_EXAMPLE "2.50 EUR"
#define DECIMAL "(?:[0-9]{1,7}(?:\\.[0-9]{1,6})?|\\.[0-9]{1,6})"
#define CURRENCY "(?!per|kwh)[a-z]{3}|\\$|€|£|¥|₹"
#define PRICE_PATTERN                                                                              \
    "^\\s*(?<before>" CURRENCY ")?\\s*(?<amount>" DECIMAL ")\\s*(?(<before>)|(?<after>" CURRENCY   \
    "))(?:\\s*(?:/|per|an?)\\s*(?:%s))?\\s*\\z"

static GpuRate rate_at(const Value *value, const char *number)
{
    return (GpuRate){g_ascii_strtod(number, NULL), value->place.line, value->place.column};
}

static void read_weight(GpuSet *set, const Value *value, Findings *findings)
{
    const char *text = field_text(value, "2.5", findings);
    if (!text)
        return;
    GpuRate weight = rate_at(value, text);
    gboolean is_in_range =
        weight.value == 0 || (weight.value >= WEIGHT_LEAST && weight.value <= WEIGHT_MOST);
    if (text_matches(text, "^" DECIMAL "\\z") && is_in_range)
        set->weight = weight;
    else
        findings_add(findings, value->place,
                     "give a number from 0.01 to 100, such as 2.5, or 0 for GPUs that are free",
                     "'%s' is not a weight", text);
}

/* Returns the code of the currency that is WRITTEN. A sign that several currencies have stays. */
static char *name_currency(const char *written)
{
    static const char *const codes[][2] = {{"€", "EUR"}, {"£", "GBP"}, {"₹", "INR"}};
    for (guint i = 0; i < G_N_ELEMENTS(codes); i++)
        if (g_str_equal(written, codes[i][0]))
            return g_strdup(codes[i][1]);
    return g_ascii_strup(written, -1);
}

char *sections_parse_price(const char *text, const char *units, double *amount)
{
    g_autofree char *source = g_strdup_printf(PRICE_PATTERN, units);
    g_autoptr(GRegex) pattern = g_regex_new(source, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return NULL;
    g_autofree char *number = g_match_info_fetch_named(match, "amount");
    g_autofree char *before = g_match_info_fetch_named(match, "before");
    g_autofree char *after = g_match_info_fetch_named(match, "after");
    *amount = g_ascii_strtod(number, NULL);
    return name_currency(before && *before ? before : after);
}

static void read_price(GpuSet *set, const Value *value, Findings *findings)
{
    const char *text = field_text(value, PRICE_EXAMPLE, findings);
    if (!text)
        return;
    double amount = 0;
    set->currency = sections_parse_price(text, "h|hr|hour", &amount);
    if (set->currency)
        set->price = (GpuRate){amount, value->place.line, value->place.column};
    else
        findings_add(findings, value->place,
                     "write what one GPU costs for an hour like " PRICE_EXAMPLE " or $2.50",
                     "'%s' is not an amount with its currency", text);
}

void sections_read_gpu_rates(GpuSet *set, Section *section)
{
    const Value *weight = section_get(section, "weight");
    const Value *price = section_get(section, "price");
    if ((weight || price) && !set->type) {
        findings_add(
            section->findings, (weight ? weight : price)->place, "add their 'type', such as h100",
            "a %s belongs to a type of GPU, and these GPUs have none", weight ? "weight" : "price");
        return;
    }
    if (weight)
        read_weight(set, weight, section->findings);
    if (price)
        read_price(set, price, section->findings);
}

static Place place_of(const GpuRate *rate)
{
    return (Place){rate->line, rate->column};
}

/* Keeps in FIRST the first RATE that is written for TYPE. */
static void note_rate(GHashTable *first, const char *what, char *type, GpuRate *rate,
                      Findings *findings)
{
    if (!rate->line)
        return;
    const GpuRate *earlier = g_hash_table_lookup(first, type);
    if (!earlier)
        g_hash_table_insert(first, type, rate);
    else if (earlier->value != rate->value)
        findings_add(findings, place_of(rate),
                     "give it in one entry only, or give these GPUs a type of their own",
                     "a type of GPU has one %s, and line %u gives %s the %s %.13g", what,
                     earlier->line, type, what, earlier->value);
}

/* Returns the first of SETS that has a price, or NULL. */
static const GpuSet *check_currencies(const GPtrArray *sets, Findings *findings)
{
    const GpuSet *first = NULL;
    for (guint i = 0; i < sets->len; i++) {
        const GpuSet *set = sets->pdata[i];
        if (!set->currency)
            continue;
        if (!first)
            first = set;
        else if (!g_str_equal(first->currency, set->currency))
            findings_add(findings, place_of(&set->price), "write all prices in the same currency",
                         "this price is in %s, and the one on line %u is in %s", set->currency,
                         first->price.line, first->currency);
    }
    return first;
}

void sections_spread_gpu_rates(Site *site, Findings *findings)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    for (guint i = 0; i < site->groups->len; i++)
        g_ptr_array_extend(sets, ((NodeGroup *)site->groups->pdata[i])->gpu_sets, NULL, NULL);
    g_autoptr(GHashTable) weights = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) prices = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < sets->len; i++) {
        GpuSet *set = sets->pdata[i];
        note_rate(weights, "weight", set->type, &set->weight, findings);
        note_rate(prices, "price", set->type, &set->price, findings);
    }
    const GpuSet *priced = check_currencies(sets, findings);
    for (guint i = 0; i < sets->len; i++) {
        GpuSet *set = sets->pdata[i];
        const GpuRate *weight = set->type ? g_hash_table_lookup(weights, set->type) : NULL;
        const GpuRate *price = set->type ? g_hash_table_lookup(prices, set->type) : NULL;
        if (weight)
            set->weight = *weight;
        if (price && priced && !set->currency) {
            set->price = *price;
            set->currency = g_strdup(priced->currency);
        }
    }
}
