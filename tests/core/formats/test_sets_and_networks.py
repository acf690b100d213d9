from itertools import zip_longest

import pytest

import genetempo
from tests.needs import shared

SETS = {"up": ["FOS", "JUN"], "down": ["MYC"]}
OBO = """format-version: 1.2

[Term]
id: down
name: falling
is_a: up ! rising

[Term]
id: up
"""
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="y">
<key id="n" for="node" attr.name="name" attr.type="string"/><key id="g" for="node"/>
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>2</default></key>
<graph edgedefault="directed"><data key="n">a graph</data>
<node id="n0"><data key="g"><y:Label>x</y:Label></data>
  <graph edgedefault="undirected"><node id="n1"><data key="n">B</data></node></graph><data key="n">A</data></node>
<node id="n2"><data key="n">&#67;</data></node>
<edge source="n0" target="n1"><data key="w"> 0.5 </data></edge><edge source="n1" target="n2"/></graph></graphml>"""
CYTOSCAPE = """{"elements": [{"data": {"id": 1, "name": "A", "tags": ["x"]}}, {"data": {"id": 2, "name": "B"}},
{"data": {"id": 3, "name": "C"}}, {"data": {"id": 9, "source": 1, "target": 2, "weight": 0.5}},
{"data": {"source": "2", "target": "3"}}]}"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gmt", "up\tna\tFOS\tJUN\t\r\n\r\ndown\t\tMYC,1.0\r\n"),
        ("a.GMT", "My sets\nup,rising,FOS,JUN,FOS\ndown,falling,MYC,,\nnone,empty,,,\n"),
        ("a.txt", "up\trising\tFOS\tJUN\ndown\tfalling\tMYC\n"),
        ("a.gmx", "up\tdown\nna\tna\nFOS\tMYC\nJUN\n"),
        ("a.csv", "up,down\nFOS,MYC\nJUN,\n"),
        ("a.csv", "Gene Symbol;Pathway\nFOS;up\nJUN;up\nMYC;down\n"),
        ("a.tsv", "term\tgenes\nup\tFOS, JUN\ndown\tMYC\n"),
        ("a.csv", "Category,Term,Genes\nBP,up,FOS JUN\nBP,down,MYC\n"),
        ("a.csv", "source,target,weight\nup,FOS,1\nup,JUN,1\ndown,MYC,-1\n"),
        ("a.csv", "gene,term,Qualifier\nFOS,up,enables\nJUN,up,\nMYC,up,NOT enables\nMYC,down,enables\n"),
        ("a.csv", "gene,up,down\nFOS,1,0\nJUN,1,0\nMYC,0,1\n"),
        ("a.csv", ",up,down\nFOS,0.9,0.1\nJUN,0.6,0.4\nMYC,1e-04,0.9999\n"),
        ("a.tsv", "up\tdown\nGenes\tGenes\nFOS\tMYC\nJUN\t\n"),
        ("a.tsv", "FOS\tup\nJUN\tup\nMYC\tdown\n"),
        ("a.csv", '"","moduleColor"\n"FOS","up"\n"JUN","up"\n"MYC","down"\n"ACTB","grey"\n'),
    ],
)
def test_sets_read_the_same_in_any_form(read, name, text):
    assert read(text, "gene_sets", name).to_dict() == SETS


@pytest.mark.parametrize(
    "text", ["SET\nNA\n", "gene\nSET\n\nNA", "Genes of interest\nSET\nNA\n", "SET, NA", "gene,fc\nSET,1.5\nNA,2\n"]
)
def test_a_list_is_one_set(read, text):
    assert read(text, "gene_sets", "hits.txt").to_dict() == {"hits": ["SET", "NA"]}


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("ID\tDescription\tgeneID\tCount\nGO:1\tcell cycle\t1/2\t2\n", "GO:1"),
        ("ENTREZID,GO\n1,GO:1\n2,GO:1\n3,NA\n", "GO:1"),
        ("1\tpath:hsa00010\n2\tpath:hsa00010\n", "path:hsa00010"),
        ("".join(f"{gene}\tR-HSA-7\thttps://reactome.org\tCycle\tTAS\tHomo sapiens\n" for gene in "12"), "R-HSA-7"),
    ],
)
def test_terms_are_known_by_their_ids(read, text, term):
    assert read(text, "gene_sets").to_dict() == {term: ["1", "2"]}


@pytest.mark.parametrize("sizes", [(150, 150), (150, 120), (150, 130, 110), (110, 150, 130), (9, 9, 9)])
def test_long_columns_of_genes_are_a_set_each(read, sizes):
    sets = {f"list{at}": [f"g{at}x{gene}" for gene in range(size)] for at, size in enumerate(sizes)}
    rows = [sets, *zip_longest(*sets.values(), fillvalue="")]
    assert read("\n".join(map(",".join, rows)), "gene_sets").to_dict() == sets


@pytest.mark.parametrize(
    ("name", "text", "sets"),
    [
        ("a.gmt", "a\tFOS\tJUN\nb\tJUN\tFOS\tMYC\nc\tMYC\n", {"a": "FOS JUN", "b": "JUN FOS MYC", "c": "MYC"}),
        ("a.gmt", "a\tBP\tJUN\nb\tBP\tFOS\n", {"a": "JUN", "b": "FOS"}),
        ("a.gmt", "a\tFOS\tJUN\tFOS\nb\tMYC\tMYC\n", {"a": "JUN FOS", "b": "MYC"}),
        ("out.I20", "FOS\tSET\tMX1\tMYC\nTP53\tEGR1\nATF3\n", {"1": "FOS SET MX1 MYC", "2": "TP53 EGR1", "3": "ATF3"}),
        ("out.I20", "5\t9\t7\n8\t2\n1\t3\n4\t6\n", {"1": "5 9 7", "2": "8 2", "3": "1 3", "4": "4 6"}),
    ],
)
def test_leading_cells_are_members_only_if_they_are_genes(read, name, text, sets):
    assert read(text, "gene_sets", name).to_dict() == {id: genes.split() for id, genes in sets.items()}


@pytest.mark.parametrize("name", ["a.gmt", "a.txt"])
def test_second_cells_that_may_be_genes_need_a_choice(read, refusal, name):
    text = "M1\tFOS\tJUN\tMX1\nM2\tMYC\tEGR1\n"
    assert refusal(text, "modules", name).code == "ambiguous_description"
    assert [read(text, "modules", name, genes_from=at).sizes.tolist() for at in (1, 2, 3)] == [[4, 3], [3, 2], [2, 1]]


def test_lines_keep_their_members_and_numbers_from_block_to_block(read, refusal):
    sets = {f"S{at}": [f"G{at * gene % 9973}x{gene}" for gene in range(at % 70 + 1)] for at in range(7000)}
    lines = ["\t".join([id, "na", *genes]) for id, genes in sets.items()]
    lines[3000] = lines[3000].replace("na", '"a\tb"')
    lines[6900] = "\n# a remark\n" + lines[6900].replace("\tG", "\t\t G")
    assert read("\n".join(lines), "gene_sets", "a.gmt").to_dict() == sets
    assert refusal("\n".join([*lines, lines[1]]), "gene_sets", "a.gmt").lines == [2, 7003]


@pytest.mark.parametrize("stray", ["A\tB\tC", "A\t\tC", "\t\t\tC"])
def test_a_gene_far_down_a_column_without_a_name_is_refused(refusal, stray):
    error = refusal(
        "up\tdown\nna\tna\n" + "".join(f"U{at}\tD{at}\n" for at in range(200)) + stray, "gene_sets", "a.gmx"
    )
    assert (error.code, error.lines) == ("wrong_number_of_cells", [203])


def test_scores_do_not_pass_for_genes(refusal):
    assert refusal("module,score\nM1,0.5\n", "modules").code == "missing_column"


def test_a_repeated_set_is_refused_or_joined(read, refusal):
    text = "up\tna\tFOS\ndown\tna\tMYC\nup\tna\tJUN\n"
    assert refusal(text, "gene_sets", "a.gmt").lines == [1, 3]
    assert read(text, "gene_sets", "a.gmt", duplicates="union").to_dict() == SETS


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("gene,0h,2h\nFOS,1,2\n", "expression"),
        ("gene,cluster\nFOS,1\nJUN,2\n", "modules"),
        ("set,gene\nup,2353\n", "gene_sets"),
        ("up\tna\t2353\t3725\ndown\tna\t4609\n", "gene_sets"),
        ("2353\n3725\n", "gene_sets"),
    ],
)
def test_the_content_chooses_among_kinds(read, text, kind):
    assert read(text, ["expression", "gene_sets", "modules"]).kind == kind


def test_annotations_rise_through_an_ontology(read, save):
    path = save(OBO, "terms.obo")
    for ontology in (path, genetempo.read(path, "ontology"), save("child,parent\ndown,up\n", "terms.csv")):
        assert read("term,gene\nup,FOS\ndown,MYC\n", "gene_sets", ontology=ontology).to_dict()["up"] == ["FOS", "MYC"]


def test_an_ontology_with_a_cycle_is_refused(refusal):
    assert refusal(OBO + "is_a: down\n", "ontology").code == "ontology_cycle"


@pytest.mark.parametrize(
    ("text", "weights", "directed"),
    [
        ("A\tB\nB\tC\n", [1, 1], False),
        ("A B 0.5\nB C -0.25\nC B 0.125\nC C 1\n", [0.5, -0.25], False),
        ("a,b,score\nA,B,0.5\nB,C,2\n", [0.5, 2], False),
        ("Weight;Target;TF\n0,5;B;A\n2;C;B\n", [0.5, 2], True),
        ("tf,confidence,target\nA,high,B\nB,low,C\n", [1, 1], True),
        ("Source,Target,Type\nA,B,Directed\nB,C,Directed\n", [1, 1], True),
        ("upstream,downstream\nA,B\nB,C\n", [1, 1], False),
        ("V1,V2\nA,B\nB,C\n", [1, 1], False),
        ("DIRECTED,B,A\n-,,\n1,B,A\n1E+00,C,B\n2,,Total\n", [1, 1], True),
        ("Nodes,,Details\na,b,directed\nA,B,0\nB,C,0\n", [1, 1], False),
        (GRAPHML, [0.5, 2], True),
        (CYTOSCAPE, [0.5, 1], False),
        (",V1,V2\n1,A,B\n2,B,C\n", [1, 1], False),
        ("A\tactivates\tB\nB\tinhibits\tC\n", [1, 1], True),
        (",A,B,C\nA,0,0.5,0\nB,0.5,0,2\nC,0,2,0\n", [0.5, 2], False),
        (",B,C,A\nA,0.5,0,0\nB,0,2,0.5\nC,2,0,0\n", [0.5, 2], False),
        (",B,C\nA,0.5,0\nB,0,2\n", [0.5, 2], True),
        ("tf_name,B,C,D,E\nA,0.5,0,0,0\nB,0,2,0,0\nC,0,0,0,0\n", [0.5, 2], True),
    ],
)
def test_edges_read_the_same_in_any_form(read, text, weights, directed):
    edges = read(text, "network").edges.select("source", "target", "weight", "directed")
    assert edges.rows() == [("A", "B", weights[0], directed), ("B", "C", weights[1], directed)]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("gene,0h,2h\nFOS,1,2\n", "wrong_format"),
        ("source,target,weight\nA,B,\n", "not_a_number"),
        ("SRC,DST\nFOS,JUN\nJUN,MYC\nMYC,FOS\n", "no_header"),
        ("A\nB\n", "missing_column"),
    ],
)
def test_what_is_no_network_is_refused(refusal, text, code):
    assert refusal(text, "network").code == code


@pytest.mark.parametrize("corner", ["", "gene"])
def test_a_node_that_a_square_matrix_spells_in_two_ways_is_refused(refusal, corner):
    error = refusal(f"{corner},A,B,HLA.C\nA,0,0.5,0\nB,0.5,0,2.5\nHLA-C,0,2.5,0\n", "network")
    assert ("'HLA-C'" in error.message, "'HLA.C'" in error.message, error.lines) == (True, True, [4])


def test_a_sif_line_far_down_may_hold_one_node_or_several_edges(read):
    text = "".join(f"G{at}\tpp\tHUB\n" for at in range(200))
    assert read(text + "A\tpd\tB\tC\nALONE\n", "network").report["shape"] == [205, 202]


def test_a_sif_file_of_no_bytes_is_a_failed_export(refusal):
    assert refusal("", "network", "a.sif").code == "no_values"


def test_a_plain_table_gets_types_but_ids_stay_text(read):
    table = read("gene\tgenes\tp\tok\tcode\n3434\t1\t1e-300\tTRUE\t007\n60\tNA\t0.5\tfalse\t8\n", "table")
    assert table.frame.rows() == [("3434", 1, 1e-300, True, "007"), ("60", None, 0.5, False, "8")]


def test_semicolons_announce_decimal_commas_in_any_column(read):
    text = "source;target;reads;fdr;day\nA;B;1.200;0,0125;1.2.2024\nB;C;7;NA;3.2.2024\n"
    for kind in ("table", "network"):
        frame = read(text, kind).to_frame()
        assert frame.select("reads", "fdr", "day").rows() == [(1200, 0.0125, "1.2.2024"), (7, None, "3.2.2024")]
    assert read("gene\tclusters\nA\t1,5\n", "table").frame.rows() == [("A", "1,5")]


@pytest.mark.parametrize(
    ("file", "kind", "shape"),
    [
        ("fission-rnaseq/counts.tsv.gz", "expression", [7039, 36]),
        ("yeast-stress/samples.tsv", "sample_sheet", [173, 7]),
        ("human_go/go_bp_edges.tsv.gz", "ontology", [15706, 30480]),
        ("influenza-subnetworks/module1549_network.tsv", "network", [861, 5887]),
        ("yeast-stress/regulators.txt", "gene_sets", [1, 536]),
    ],
)
def test_published_data_reads_whole(file, kind, shape):
    assert genetempo.read(shared(f"data/{file}"), kind).report["shape"] == shape


def test_a_stored_file_of_another_kind_says_how_to_read_it(read, tmp_path):
    genetempo.write(read("A\tB\nB\tC\n", "network"), path := tmp_path / "network.gt")
    with pytest.raises(genetempo.InputError, match="Read it as the kind network"):
        genetempo.read(path)
