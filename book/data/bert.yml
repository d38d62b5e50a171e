# The scores are McCoy, Min and Linzen's, and `make data` downloads them: see bert_licence.txt.
design: {kind: one_sample}
metric: accuracy
claims:
  spread:
    statement: Seeds that agree on MNLI disagree on HANS
    statistic: spread_ratio
    reference: MNLI
    test: HANS
    above: 2
  inversion:
    statement: Seeds that lead on MNLI tend to trail on HANS
    statistic: correlation
    reference: MNLI
    test: HANS
    below: -0.5
data:
  kind: scores
  path: bert_100_runs.csv
  columns:
    seed: Run
    tests:
      MNLI: MNLI dev acc.
      HANS: Overall accuracy
      # and then each subcase
      ln_subject/object_swap: ln_subject/object_swap
      ln_preposition: ln_preposition
      ln_relative_clause: ln_relative_clause
      ln_passive: ln_passive
      ln_conjunction: ln_conjunction
      le_relative_clause: le_relative_clause
      le_around_prepositional_phrase: le_around_prepositional_phrase
      le_around_relative_clause: le_around_relative_clause
      le_conjunction: le_conjunction
      le_passive: le_passive
      sn_NP/S: sn_NP/S
      sn_PP_on_subject: sn_PP_on_subject
      sn_relative_clause_on_subject: sn_relative_clause_on_subject
      sn_past_participle: sn_past_participle
      sn_NP/Z: sn_NP/Z
      se_conjunction: se_conjunction
      se_adjective: se_adjective
      se_understood_object: se_understood_object
      se_relative_clause_on_obj: se_relative_clause_on_obj
      se_PP_on_obj: se_PP_on_obj
      cn_embedded_under_if: cn_embedded_under_if
      cn_after_if_clause: cn_after_if_clause
      cn_embedded_under_verb: cn_embedded_under_verb
      cn_disjunction: cn_disjunction
      cn_adverb: cn_adverb
      ce_embedded_under_since: ce_embedded_under_since
      ce_after_since_clause: ce_after_since_clause
      ce_embedded_under_verb: ce_embedded_under_verb
      ce_conjunction: ce_conjunction
      ce_adverb: ce_adverb
