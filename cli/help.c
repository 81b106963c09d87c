#include "cli/help.h"

#define FLAG_WIDTH 26

void help_append_overview(struct buffer *out, const struct command *const *commands, size_t count)
{
    buffer_append_string(out, "Weir keeps stored history and live streams behind one SQL interface.\n"
                              "\n"
                              "Usage: weir COMMAND [ARGUMENTS] [FLAGS]\n"
                              "\n"
                              "Commands:\n");
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    buffer_append_string(out, "\n"
                              "Examples:\n"
                              "  weir demo\n"
                              "  weir serve &\n"
                              "  weir load KODK.csv --into prices --set symbol=KODK\n"
                              "  weir watch \"SELECT date, close FROM prices ORDER BY date\"\n"
                              "\n"
                              "\"weir help COMMAND\" describes a command; \"weir --version\" prints the version.\n"
                              "Exit status: 0 done, 1 failed or rows rejected, 2 wrong usage.\n");
}

static void append_flag(struct buffer *out, const struct flag *flag)
{
    const char *value = flag->value != NULL ? flag->value : "";
    int room = FLAG_WIDTH - (int)(strlen("-- ") + strlen(flag->name));

    buffer_printf(out, "  --%s %-*s %s%s\n", flag->name, room, value, flag->help, flag->repeats ? "; may repeat" : "");
}

void help_append_command(struct buffer *out, const struct command *command)
{
    buffer_printf(out, "Usage: weir %s%s%s [FLAGS]\n\n%s\nFlags:\n", command->name, command->operands[0] ? " " : "",
                  command->operands, command->details);
    for (const struct flag *flag = command->flags; flag->name != NULL; flag++)
        append_flag(out, flag);
    append_flag(out, &(struct flag){.name = "help", .help = "show this text"});
    buffer_printf(out, "\nExamples:\n%s", command->examples);
}
