"""Turn the text of a condition into a tree, with sqlglot deciding its structure."""

import re
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import sqlglot
from sqlglot import exp

from freqpairs.conditions.atoms import number, with_stand_ins
from freqpairs.conditions.tree import UNPARSED, Node, infix, slots

_INFIX: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.NullSafeEQ: "<=>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "div",
    exp.DPipe: "||",
    exp.RegexpLike: "rlike",
}
_BINARY_OPERATOR = r"(?:[=<>/%|&^,]|\b(?:and|or|in|is|between|like|ilike|rlike|div)\b)"
# These are looked for in the text with stand-ins, so that no name or literal can match them.
_SYNTAX_ERRORS = {
    r"^$": "it is empty",
    r"""(?<!escape )(?<!\d)['"`]""": "a quote is not closed",
    r";": "it has a semicolon",
    rf"(?:{_BINARY_OPERATOR}|[-+*!]|\bnot)$|^{_BINARY_OPERATOR}": "an operand is missing",
    rf"{_BINARY_OPERATOR} ?(?:and|or)\b|[=,] ?\)": "an operand is missing",
    r"&&": "write AND for &&",
    r"^_\d+ _\d+\b": "an operator is missing. Put a name that has spaces in `backticks`, and text in 'quotes'",
}
_SAME_PRECEDENCE = {"dpipe", "bitwiseand", "bitwiseor", "bitwisexor", "bitwiseleftshift", "bitwiserightshift"}
_TESTS = exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.In, exp.Between, exp.Like, exp.Is
_STAND_IN = re.compile(r"\b_(\d+)\b")


def parse(text: str) -> Node:
    """Raise `ValueError` if the text is plainly no expression. What may be valid but is not understood stays whole."""
    outline, atoms = with_stand_ins(text)
    without_types = re.sub(r"(?i)(array|map|struct)\s*<[^()]*>", "type", outline)
    for pattern, reason in _SYNTAX_ERRORS.items():
        if re.search(pattern, without_types, re.I):
            raise ValueError(reason)
    if outline.count("(") != outline.count(")"):
        raise ValueError("its brackets do not match")
    with suppress(sqlglot.errors.SqlglotError, NotImplementedError, RecursionError):
        return _Reader(atoms).read(sqlglot.parse_one(outline, read="spark"))
    used = tuple(atom for atom in atoms if atom.op in ("(column)", "(subquery)"))
    if used:  # The form of a node with operands is a template.
        text = text.replace("{", "{{").replace("}", "}}")
    return Node("(unparsed)", text, used, UNPARSED)


def _precedence_may_differ(node: exp.Expr) -> bool:
    """Whether Spark may group these operators in another way than sqlglot did."""
    operands = [each for each in (node.this, node.args.get("expression")) if isinstance(each, exp.Expr)]
    if isinstance(node, exp.DPipe) and isinstance(node.expression, exp.Add | exp.Sub):
        return True
    if node.key in _SAME_PRECEDENCE:
        return any(each.key in _SAME_PRECEDENCE - {node.key} for each in operands)
    return isinstance(node, exp.Predicate) and any(isinstance(each, _TESTS) for each in operands)


def _negated(node: Node) -> Node:
    return Node("not", "(NOT {0})", (node,))


class _Reader:
    """Converts sqlglot's tree. Each method with the name of one of its classes reads that class."""

    def __init__(self, atoms: list[Node], variables: frozenset[str] = frozenset()) -> None:
        self.atoms = atoms
        self.variables = variables  # These are the parameters of the enclosing lambdas.

    def read(self, node: exp.Expr) -> Node:
        if _precedence_may_differ(node):
            raise NotImplementedError("sqlglot and Spark rank these operators differently")
        result: Node = getattr(self, f"_{node.key}", self.other)(node)
        return _negated(result) if node.args.get("negate") else result

    def read_all(self, *nodes: exp.Expr | None) -> tuple[Node, ...]:
        return tuple(self.read(node) for node in nodes if node is not None)

    def other(self, node: exp.Expr) -> Node:
        if op := _INFIX.get(type(node)):
            return infix(op, *self.read_all(node.this, node.expression))
        if isinstance(node, exp.Alias | exp.Query | exp.Command):
            raise NotImplementedError("not an expression")
        return self.for_spark(node)

    def for_spark(self, node: exp.Expr) -> Node:
        """Let sqlglot print a construct that has no meaning here, with slots for the operands that may have one."""
        args: list[Node] = []

        def replace_operands(parent: exp.Expr) -> exp.Expr:
            for child in list(parent.iter_expressions()):
                is_part = isinstance(child, exp.Identifier | exp.Like | exp.ILike) or isinstance(parent, exp.Any)
                if not is_part and (type(child) in _INFIX or hasattr(self, f"_{child.key}")):
                    args.append(self.read(child))
                    child.replace(exp.var(f"{{{len(args) - 1}}}"))
                elif isinstance(child, exp.Column):
                    raise NotImplementedError("an operand would be lost")
                else:
                    replace_operands(child)
            return parent

        form = replace_operands(node.copy()).sql("spark")
        if _STAND_IN.search(form):
            raise NotImplementedError("an operand would be lost")
        return Node("(other)", form if isinstance(node, exp.Tuple) else f"({form})", tuple(args), "this syntax")

    def _column(self, node: exp.Expr) -> Node:
        stand_in = _STAND_IN.fullmatch(node.name)
        atom = self.atoms[int(stand_in[1])] if stand_in else Node("(column)", node.name, value=(node.name,))
        if atom.op == "(column)" and atom.value[0].lower() in self.variables:
            return Node("(variable)", atom.form, value="a lambda")
        return atom

    _identifier = _column

    def _anonymous(self, node: exp.Expr) -> Node:
        if not (stand_in := _STAND_IN.fullmatch(node.name)):
            raise NotImplementedError("a keyword is used as a function")
        function = self.atoms[int(stand_in[1])]
        args = self.read_all(*node.expressions)
        if len(args) == 3 and re.fullmatch(r"(date_?|time|timestamp)(add|diff)", function.op):
            # The first operand is a unit, such as DAY, and not a column.
            args = Node("(other)", args[0].form, value=f"{function.op} with a unit"), *args[1:]
        return replace(function, form=f"{function.form}{slots(len(args))})", args=args)

    def _lambda(self, node: exp.Expr) -> Node:
        names = [self.read(each).form for each in node.expressions]
        inside = _Reader(self.atoms, self.variables | {name.strip("`").lower() for name in names})
        head = names[0] if len(names) == 1 else f"({', '.join(names)})"
        return Node("(other)", f"{head} -> {{0}}", inside.read_all(node.this), "a lambda")

    def _paren(self, node: exp.Expr) -> Node:
        inner = self.read(node.this)
        return replace(inner, form=f"({inner.form})") if inner.op == "(subquery)" else inner

    def _and(self, node: exp.Expr) -> Node:
        return infix(node.key, *self.read_all(*node.flatten(unnest=False)))

    _or = _and

    def _not(self, node: exp.Expr) -> Node:
        return _negated(self.read(node.this))

    def _neg(self, node: exp.Expr) -> Node:
        inner = self.read(node.this)
        if isinstance(node.this, exp.Column) and inner.op == "(literal)" and inner.form[0] in "0123456789.":
            return number(f"-{inner.form}")
        return Node("negative", "(- {0})", (inner,))

    def _null(self, node: exp.Expr) -> Node:
        return Node("(literal)", "NULL", value=pa.scalar(None))

    def _boolean(self, node: exp.Expr) -> Node:
        return Node("(literal)", str(node.this).upper(), value=pa.scalar(node.this))

    def _is(self, node: exp.Expr) -> Node:
        if not isinstance(node.expression, exp.Null | exp.Boolean):
            raise NotImplementedError("IS takes NULL, TRUE or FALSE")
        value, wanted = self.read_all(node.this, node.expression)
        return Node(f"is{wanted.form.lower()}", f"({{0}} IS {wanted.form})", (value,))

    def _nullsafeneq(self, node: exp.Expr) -> Node:
        return _negated(infix("<=>", *self.read_all(node.this, node.expression)))

    def _in(self, node: exp.Expr) -> Node:
        if not node.expressions:
            raise NotImplementedError("IN takes a list")
        return Node(
            "in", f"({{0}} IN ({slots(len(node.expressions), first=1)}))", self.read_all(node.this, *node.expressions)
        )

    def _between(self, node: exp.Expr) -> Node:
        return Node(
            "between", "({0} BETWEEN {1} AND {2})", self.read_all(node.this, node.args["low"], node.args["high"])
        )

    def _like(self, node: exp.Expr) -> Node:
        if not isinstance(node.expression, exp.Any | exp.All):
            return infix(node.key, *self.read_all(node.this, node.expression))
        listed = node.expression.this
        value, *patterns = self.read_all(node.this, *(listed.expressions or [listed]))
        tests = [infix(node.key, value, pattern) for pattern in patterns]
        # NOT LIKE ANY denies each pattern, not the whole, so under the NOT that follows it is LIKE ALL.
        is_any = isinstance(node.expression, exp.Any)
        if node.args.get("negate"):
            is_any = not is_any
        return infix("or" if is_any else "and", *tests)

    _ilike = _like

    def _escape(self, node: exp.Expr) -> Node:
        like = node.this
        args = (*self.read_all(like.this, like.expression), self._column(node.expression))
        test = Node(like.key, f"({{0}} {like.key.upper()} {{1}} ESCAPE {{2}})", args)
        return _negated(test) if like.args.get("negate") else test

    def _case(self, node: exp.Expr) -> Node:
        subject = self.read_all(node.this)  # This is empty unless the form is CASE subject WHEN value.
        args: list[Node] = []
        for branch in node.args["ifs"]:
            test, value = self.read_all(branch.this, branch.args["true"])
            if subject:
                test = infix("=", *subject, test)
            args += [test, value]
        whens = " ".join(f"WHEN {{{index}}} THEN {{{index + 1}}}" for index in range(0, len(args), 2))
        otherwise = self.read(node.args.get("default") or exp.Null())
        return Node("case", f"CASE {whens} ELSE {{{len(args)}}} END", (*args, otherwise))

    def _cast(self, node: exp.Expr) -> Node:
        op = "try_cast" if node.args.get("safe") else "cast"
        name = node.args["to"].sql("spark").replace("TIMESTAMP_LTZ", "TIMESTAMP")
        return Node(op, f"{op}({{0}} AS {name})", self.read_all(node.this), name)

    _trycast = _cast

    def _substring(self, node: exp.Expr) -> Node:
        args = self.read_all(node.this, node.args.get("start"), node.args.get("length"))
        return Node("substring", f"substring({slots(len(args))})", args)

    def _bracket(self, node: exp.Expr) -> Node:
        return Node("(element)", "{0}[{1}]", self.read_all(node.this, *node.expressions), "a subscript")
