#include "cli/manual.h"

static const char opening[] = ".TH WEIR 1 2026-12-25 \"Weir " WEIR_VERSION "\"\n"
                              ".SH NAME\n"
                              "weir \\- a database and live data streams behind one SQL interface\n"
                              ".SH SYNOPSIS\n"
                              ".B weir\n"
                              ".I COMMAND\n"
                              "[\\fIARGUMENTS\\fR] [\\fIFLAGS\\fR]\n"
                              ".SH DESCRIPTION\n"
                              "A client asks an SQL question once, gets the stored history,\n"
                              "and is pushed every change to the answer.\n"
                              "The server also serves a console for browsers on its HTTP port.\n"
                              ".SH COMMANDS\n";

static const char closing[] = ".SH FILES\n"
                              ".TP\n.I /var/lib/weir/weir.db\n"
                              "the data file of the systemd service \\fBweir\\fR\n"
                              ".TP\n.I /etc/default/weir\n"
                              "may set WEIR_FLAGS, further flags for that service\n"
                              ".SH EXIT STATUS\n"
                              "0 when done, 1 on failure or when rows were rejected, and 2 for wrong usage.\n";

static void append_escaped(struct buffer *out, const char *text)
{
    for (const char *c = text; *c != '\0'; c++) {
        if ((c == text || c[-1] == '\n') && *c == '.')
            buffer_append_string(out, "\\&");
        if (*c == '\\' || *c == '-' || *c == '\'')
            buffer_append_string(out, *c == '\\' ? "\\e" : *c == '-' ? "\\-" : "\\(aq");
        else
            buffer_append_byte(out, *c);
    }
}

/* Its lines are kept as they are, since some are tables. */
static void append_block(struct buffer *out, const char *lines)
{
    buffer_append_string(out, ".nf\n");
    append_escaped(out, lines);
    buffer_append_string(out, ".fi\n");
}

static void append_command(struct buffer *out, const struct command *command)
{
    buffer_printf(out, ".SS weir %s%s", command->name, command->operands[0] != '\0' ? " " : "");
    append_escaped(out, command->operands);
    buffer_append_byte(out, '\n');
    append_block(out, command->details);
    for (const struct flag *flag = command->flags; flag->name != NULL; flag++) {
        buffer_append_string(out, ".TP\n\\fB\\-\\-");
        append_escaped(out, flag->name);
        buffer_append_string(out, " \\fI");
        append_escaped(out, flag->value ? flag->value : "");
        buffer_append_string(out, "\\fR\n");
        append_escaped(out, flag->help);
        buffer_append_string(out, flag->repeats ? "; may repeat\n" : "\n");
    }
    buffer_append_string(out, ".PP\nExamples:\n");
    append_block(out, command->examples);
}

void manual_append(struct buffer *out, const struct command *const *commands, size_t count)
{
    buffer_append_string(out, opening);
    for (size_t i = 0; i < count; i++)
        append_command(out, commands[i]);
    buffer_append_string(out, closing);
}
