# From the preprocessed header, writes a program that prints each declaration on a line: a function
# with its types, a constant with its value, and a field with its offset and type.
BEGIN {
    RS = ";"
    print "#include <stdio.h>\n#include \"sinew.h\"\nint main(void) {"
}

function say(line, value) {
    printf "printf(\"%s\\n\"%s);\n", line, value == "" ? "" : ", (size_t)" value
}

function field(name, type) {
    say("struct " owner " " name " at %zu: " type, "offsetof(" owner ", " name ")")
}

# Parameters may be renamed.
function unnamed(text) {
    gsub(/[ *][a-z_]+[,)]/, "&@", text)
    gsub(/ ?[a-z_]+,@/, ",", text)
    gsub(/ ?[a-z_]+\)@/, ")", text)
    return text
}

function fields(text,    count, names, type, i, name, stars) {
    if (match(text, /\(\*[a-z_]+\)/))
        return field(substr(text, RSTART + 2, RLENGTH - 3),
                     substr(text, 1, RSTART) "*)" unnamed(substr(text, RSTART + RLENGTH)))

    count = split(text, names, ", ")
    match(names[1], /\**[a-z_0-9]+(\[[0-9]+\])?$/)
    type = substr(names[1], 1, RSTART - 1)
    names[1] = substr(names[1], RSTART)
    for (i = 1; i <= count; i++) {
        name = stars = names[i]
        gsub(/\*|\[.*/, "", name)
        sub(/[a-z_0-9]+/, "", stars)
        field(name, stars == "" ? substr(type, 1, length(type) - 1) : type stars)
    }
}

{
    gsub(/[ \n]+/, " ")
    gsub(/_Bool/, "bool")
    sub(/^ /, "")
}

/^typedef enum sinew_/ {
    say("enum " $3 " takes %zu", "sizeof(" $3 ")")
    for (i = 4; i <= NF; i++)
        if ($i ~ /^SINEW_/)
            say("enum " $3 " " $i " = %zu", $i)
    next
}

/^typedef struct sinew_[a-z_]+ \{/ {
    owner = $3
    sub(/^[^{]*\{ /, "")
}

/^\} sinew_/ {
    if (index(" " fixed " ", " " owner " "))
        say("struct " owner " takes %zu", "sizeof(" owner ")")
    owner = ""
}

owner != "" { fields($0) }
owner == "" && /sinew_[a-z_]+\(/ { say("function " unnamed($0)) }

END { print "}" }
