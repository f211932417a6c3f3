#include "lib/users/class_roster.h"

#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/users/roster_layout.h"
#include "lib/users/xlsx.h"

#include <string.h>

#define FAULTS_SHOWN 20
#define QUOTED_MAX 60
#define ZIP_MAGIC "PK\x03\x04"
#define OLE_MAGIC "\xd0\xcf\x11\xe0"
#define SUMMARY                                                                                    \
    "^(?i)((max(imum|\\.)? )?points( possible)?|(due )?date|((class|overall|group) )?average|"     \
    "mean|median|sum|count|total( students)?)[ :]*[0-9.,]*$"

typedef struct {
    RosterLayout layout;
    const GPtrArray *cells; /* of the present row */
    json_t *people;
    json_t *remarks;
    GHashTable *seen; /* Maps each address, or else user name, to its row. */
    guint rows;
    GString *faults;
    guint fault_count;
} Reader;

typedef struct {
    char *email, *name, *user;
} Student;

static void student_clear(Student *student)
{
    g_free(student->email);
    g_free(student->name);
    g_free(student->user);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Student, student_clear)

static const char *cell(const Reader *reader, RosterColumn column)
{
    return roster_layout_cell(reader->cells, reader->layout.columns[column]);
}

static char *name_of(const Reader *reader)
{
    const char *whole = cell(reader, ROSTER_NAME);
    const char *first = cell(reader, ROSTER_FIRST);
    const char *comma = strchr(whole, ',');
    gboolean has_last = reader->layout.columns[ROSTER_LAST] >= 0;
    g_autofree char *joined = NULL;
    if (*first && (has_last || !strstr(whole, first)))
        joined = g_strjoin(" ", first, has_last ? cell(reader, ROSTER_LAST) : whole, NULL);
    else if (comma && !text_matches(comma, "^, *(?i:jr|sr|ii+|iv|ph\\.?d)\\.?$"))
        joined = g_strdup_printf("%s %.*s", comma + 1, (int)(comma - whole), whole);
    else
        joined = g_strdup(*whole ? whole : cell(reader, ROSTER_LAST));
    g_autoptr(GPtrArray) parts = words_split(joined, " \t\n");
    g_autofree char *name = words_join(parts, " ");
    return g_utf8_normalize(name, -1, G_NORMALIZE_NFC);
}

/* Brightspace puts a # before each user name. A login that is an address gives the user name that
 * stands before its @, and serves as the address where the row has no other. */
static Student student_of(const Reader *reader)
{
    const char *login = cell(reader, ROSTER_USER);
    login += *login == '#';
    const char *address = cell(reader, ROSTER_EMAIL);
    if (!*address && strchr(login, '@'))
        address = login;
    return (Student){roster_layout_address(address), name_of(reader),
                     g_strndup(login, strcspn(login, "@"))};
}

/* The rows after a quote that is not closed end up in its cell. */
static gboolean has_swallowed_rows(const Reader *reader)
{
    gboolean has_addresses = reader->layout.columns[ROSTER_EMAIL] >= 0;
    for (const char *const *text = words_of(reader->cells); *text; text++) {
        const char *rest = strchr(*text, '\n');
        if (rest && strchr(rest, '@'))
            return TRUE;
        if (rest && !has_addresses && !text[1] && strchr(rest, reader->layout.separator))
            return TRUE;
    }
    return FALSE;
}

/* A gradebook has rows of dates or points between its header and its students. In any language,
 * they have a label, then nothing up to the address or login, and then their values. */
static gboolean is_below_header(const Reader *reader)
{
    const int *columns = reader->layout.columns;
    int last = MAX(columns[ROSTER_EMAIL], columns[ROSTER_USER]);
    if (json_array_size(reader->people) || last < 2 || (int)reader->cells->len <= last)
        return FALSE;
    for (int i = 1; i <= last; i++)
        if (*roster_layout_cell(reader->cells, i))
            return FALSE;
    return TRUE;
}

static gboolean is_test_student(const Student *student)
{
    if (text_matches(student->user, "(?i)_previewuser$"))
        return TRUE;
    return !*student->email && (text_matches(student->user, "^[0-9a-f]{40}$") ||
                                (!*student->user && g_str_equal(student->name, "Test Student")));
}

/* Returns why the row stands for nobody who is to be enrolled, or NULL. */
static const char *reason_to_skip(const Reader *reader, const Student *student)
{
    const char *label = roster_layout_cell(reader->cells, 0);
    if (is_test_student(student))
        return "it is the course system's test student";
    if (g_ascii_strcasecmp(cell(reader, ROSTER_AVAILABLE), "no") == 0)
        return "its availability is 'No'";
    if (reader->layout.header_row && !strchr(student->email, '@') &&
        roster_layout_is_header(student->email, ROSTER_EMAIL))
        return "it repeats the header";
    if (*student->email || *student->user)
        return NULL;
    if (!*label && !*student->name && is_below_header(reader))
        return "it has no name, address or user name";
    if (text_matches(*student->name ? student->name : label, SUMMARY) || is_below_header(reader))
        return "it has no address or user name, and looks like a row of points, dates or totals";
    return NULL;
}

static char *fault_of(const Reader *reader, const Student *student)
{
    const char *email = student->email;
    if (!text_is_email(email) && reader->cells->len > reader->layout.width)
        return g_strdup("it has more cells than the header; put quotes around a name with a comma");
    if (!*email && !*student->user)
        return g_strdup("it has no email address or user name; add one, or delete the row");
    if (*email && !text_is_email(email))
        return g_strdup_printf("'%s' is not one email address",
                               text_quotable(email, CLASS_ROSTER_NAME_MAX));
    if (!text_is_line(student->name, CLASS_ROSTER_NAME_MAX) ||
        !text_is_line(student->user, CLASS_ROSTER_NAME_MAX))
        return g_strdup("a name is too long, or has a control character");
    return NULL;
}

static void add_fault(Reader *reader, guint row, const char *fault)
{
    if (reader->fault_count++ < FAULTS_SHOWN)
        g_string_append_printf(reader->faults, "\nrow %u: %s", row, fault);
}

static void skip(Reader *reader, guint row, const Student *student, const char *reason)
{
    const char *const *text = words_of(reader->cells);
    while (!**text)
        text++;
    g_autofree char *label = text_excerpt(*student->name ? student->name : *text, QUOTED_MAX);
    json_array_append_new(reader->remarks,
                          json_sprintf("row %u (%s) is skipped: %s", row, label, reason));
}

static void add_student(Reader *reader, guint row, const Student *student)
{
    char *key = g_ascii_strdown(*student->email ? student->email : student->user, -1);
    guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(reader->seen, key));
    if (earlier) {
        g_autofree char *reason = g_strdup_printf("row %u has %s already", earlier, key);
        skip(reader, row, student, reason);
        g_free(key);
        return;
    }
    g_hash_table_insert(reader->seen, key, GUINT_TO_POINTER(row));
    json_array_append_new(reader->people,
                          json_pack("{si ss ss ss}", "row", row, "email", student->email, "name",
                                    student->name, "user", student->user));
}

static gboolean take_row(guint row, const GPtrArray *cells, gpointer data)
{
    Reader *reader = data;
    reader->cells = cells;
    if (row < reader->layout.header_row)
        skip(reader, row, &(Student){.name = (char[]){""}}, "it is above the header");
    if (row <= reader->layout.header_row)
        return TRUE;
    g_auto(Student) student = student_of(reader);
    const char *reason = reason_to_skip(reader, &student);
    g_autofree char *fault = fault_of(reader, &student);
    if (has_swallowed_rows(reader))
        add_fault(reader, row, "a quote is not closed, or a cell holds further rows");
    else if (reason)
        skip(reader, row, &student, reason);
    else if (fault)
        add_fault(reader, row, fault);
    else
        add_student(reader, row, &student);
    return ++reader->rows <= CLASS_ROSTER_MAX_ROWS;
}

static json_t *read_people(const char *text, const RosterLayout *layout, GError **error)
{
    if (layout->email_columns > 1) {
        error_fail(error, "row %u: %u columns hold email addresses; %s", MAX(layout->header_row, 1),
                   layout->email_columns,
                   layout->is_guessed ? "give the students' the header 'Email'"
                                      : "delete or rename all but one");
        return NULL;
    }
    g_autoptr(json_t) people = json_array();
    g_autoptr(json_t) remarks = json_array();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) faults = g_string_new(NULL);
    Reader reader = {*layout, .people = people, .remarks = remarks, .seen = seen, .faults = faults};
    if (layout->is_guessed && layout->header_row)
        json_array_append_new(
            remarks, json_sprintf("row %u is taken as the header, and column %d as the addresses",
                                  layout->header_row, layout->columns[ROSTER_EMAIL] + 1));
    roster_layout_read_rows(text, layout->separator, take_row, &reader);
    if (reader.rows > CLASS_ROSTER_MAX_ROWS)
        error_fail(error, "it has more than %d rows; split it", CLASS_ROSTER_MAX_ROWS);
    else if (reader.fault_count)
        error_fail(error, "%u faulty row%s, so nobody was enrolled%s%s", reader.fault_count,
                   words_plural(reader.fault_count), faults->str,
                   reader.fault_count > FAULTS_SHOWN ? "\n..." : "");
    else if (!json_array_size(people))
        error_fail(error, "there is nobody below the header in row %u", layout->header_row);
    else
        return json_pack("{sO sO}", "rows", people, "remarks", remarks);
    return NULL;
}

static json_t *parse_text(const char *text, const char *separators, GError **error)
{
    RosterLayout layout;
    if (!roster_layout_find(text, separators, TRUE, &layout, error))
        return NULL;
    return read_people(text, &layout, error);
}

/* Returns the sheet called WANTED or, if that is "", the only one that holds a roster. */
static const json_t *choose_sheet(const json_t *sheets, const char *wanted, GError **error)
{
    g_autoptr(GPtrArray) all = words_new();
    g_autoptr(GPtrArray) fit = words_new();
    const json_t *chosen = NULL;
    for (size_t i = 0; i < json_array_size(sheets); i++) {
        const json_t *sheet = json_array_get(sheets, i);
        const char *name = object_text(sheet, "name");
        if (*wanted ? g_str_equal(name, wanted) : json_array_size(sheets) == 1)
            return sheet;
        words_add(all, "'%s'", text_quotable(name, QUOTED_MAX));
        RosterLayout layout;
        if (*wanted || !roster_layout_find(object_text(sheet, "csv"), ",", FALSE, &layout, NULL))
            continue;
        words_add(fit, "'%s'", text_quotable(name, QUOTED_MAX));
        chosen = sheet;
    }
    if (fit->len == 1)
        return chosen;
    g_autofree char *names = words_join(fit->len ? fit : all, ", ");
    if (*wanted)
        error_fail(error, "it has no such sheet; choose from %s", names);
    else if (fit->len)
        error_fail(error,
                   READER_ENDING("the sheets %s each hold a roster; save one by itself",
                                 ", or name it with 'tarn project import --sheet'",
                                 ", or name its sheet"),
                   names);
    else
        error_fail(error, "no sheet has a column such as 'Email' or 'Username'; add such a header");
    return NULL;
}

static json_t *parse_workbook(const char *bytes, gsize length, const char *wanted, GError **error)
{
    g_autoptr(json_t) sheets = xlsx_read(bytes, length, error);
    const json_t *sheet = sheets ? choose_sheet(sheets, wanted, error) : NULL;
    if (!sheet)
        return NULL;
    const char *name = text_quotable(object_text(sheet, "name"), QUOTED_MAX);
    const char *csv = object_text(sheet, "csv");
    g_autofree char *text = text_decode(csv, strlen(csv), name, error);
    json_t *roster = text ? parse_text(text, ",", error) : NULL;
    if (!roster)
        g_prefix_error(error, "sheet '%s': ", name);
    else if (json_array_size(sheets) > 1)
        json_array_insert_new(json_object_get(roster, "remarks"), 0,
                              json_sprintf("only the sheet '%s' is read", name));
    return roster;
}

static gboolean starts_with(const char *bytes, gsize length, const char *magic)
{
    return length >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

json_t *class_roster_parse(const char *bytes, gsize length, const char *name, const char *sheet,
                           GError **error)
{
    json_t *roster = NULL;
    if (starts_with(bytes, length, ZIP_MAGIC)) {
        roster = parse_workbook(bytes, length, sheet, error);
    } else if (starts_with(bytes, length, OLE_MAGIC)) {
        error_fail(error, "this is a workbook in Excel's old binary format (.xls), or one with a "
                          "password; save it as .xlsx without a password, or as 'CSV UTF-8'");
    } else if (*sheet) {
        error_fail(error, READER_ENDING("this is no workbook, so it has no sheets; ",
                                        "leave out --sheet", "leave the sheet's name empty"));
    } else {
        g_autofree char *text = text_decode(length ? bytes : "", length, name, error);
        if (!text)
            return NULL;
        roster = parse_text(text, ",;\t", error);
    }
    if (!roster)
        g_prefix_error(error, "%s: ", name);
    return roster;
}
